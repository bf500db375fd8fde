_target_: dabench.algorithms.adaptation.cycada.CyCADA
label: CyCADA
summary: Translates source images and keeps their classes, then aligns the outputs as ADDA does.
order: 335
version: 2
compile: false # A step goes through the featurizer more than once.
cuda_graphs: false # The discriminator's accuracy decides whether the target network steps.
settings: [adaptation]
needs: [images, classes]
unlabelled: true
adapt_lr: 1.0e-5
least_accuracy: 0.6
cycle_weight: 1.0
identity_weight: 0.0
gan_lr: 2.0e-4
width: 16
blocks: 3
run: {batch_size: 32}
search:
  cycle_weight: 10^U(0, 1.3)
  adapt_lr: 10^U(-5.5, -4)
limits:
  adapt_lr: (0, inf)
  least_accuracy: "[0, 1)"
  gan_lr: (0, inf)
  width: "[1, 1024]"
when:
  # The authors' released recipe for the classifier.
  mnist_to_usps: &authors
    caution: its generators got their skip connection after a run had been scored on this target, so its design is not free of target labels.
    run: {optimizer: adam, schedule: constant, lr: 1.0e-4, weight_decay: 0.0, model.bottleneck: null}
    search: {lr: "10^U(-4.5, -3)"}
  usps_to_mnist: *authors
