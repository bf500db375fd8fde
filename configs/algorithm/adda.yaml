_target_: dabench.algorithms.adaptation.adda.ADDA
label: ADDA
summary: Trains a separate target encoder to fool a discriminator.
order: 300
version: 2
compile: false # A step goes through the featurizer more than once.
settings: [adaptation, semi_supervised]
unlabelled: true
adapt_lr: 2.0e-4
source_fraction: null
aligns: null
encoder_loss: null
discriminator: null
adapt_weight_decay: null
search:
  adapt_lr: 10^U(-5, -3.5)
limits:
  adapt_lr: (0, inf)
  source_fraction: (0, 1)
  aligns: [features, outputs]
  encoder_loss: [inverted, reversal]
  discriminator: [batch_norm]
when:
  # The authors' released recipe.
  mnist_to_usps: &authors
    run: {aligns: outputs, adapt_weight_decay: 0.0, steps: 20000, eval_every: 1000, optimizer: adam, schedule: constant, lr: 1.0e-3, weight_decay: 2.5e-5, model.dropout: 0.0, model.bottleneck: null}
    search: {lr: "10^U(-4, -2.5)"}
  usps_to_mnist: *authors
  # TLlib's: 3,000 steps on the source, and then 20,000 or 30,000.
  office_31 and photos:
    adapt_lr: null
    run: {<<: &tllib {encoder_loss: reversal, discriminator: batch_norm, lr: 1.0e-3, lr_gamma: 3.0e-4}, steps: 23000, source_fraction: 0.13044}
    search: &tllib_search {adapt_lr: null, lr: "10^U(-3.5, -2.5)"}
  office_home and photos:
    adapt_lr: null
    run: {<<: *tllib, steps: 33000, source_fraction: 0.09091}
    search: *tllib_search
  # Version 2 holds the source encoder's batch norm still, and these models have none.
  frozen: &unchanged {version: 1}
  linear: *unchanged
  mlp: *unchanged
  small_cnn: *unchanged
  mnist_cnn: *unchanged
  lenet: *unchanged
  dann_mnist: *unchanged
  dann_svhn: *unchanged
  dann_gtsrb: *unchanged
