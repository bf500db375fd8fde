_target_: dabench.algorithms.adaptation.cyclegan.CycleGAN
label: CycleGAN
summary: Translates images from one domain to the other.
order: 330
version: 2
compile: false # A step goes through the featurizer more than once.
settings: [adaptation]
needs: [images, classes]
unlabelled: true
translate: source
semantic: false
cycle_weight: 10.0
identity_weight: 0.0
gan_lr: 2.0e-4
width: 16
blocks: 3
run: {batch_size: 32}
search:
  cycle_weight: 10^U(0, 1.3)
limits:
  translate: [source, target]
  gan_lr: (0, inf)
  width: "[1, 1024]"
when:
  # The classifier's recipe in CyCADA's released code.
  mnist_to_usps: &cycada
    caution: its generators got their skip connection after a run had been scored on this target, so its design is not free of target labels.
    run: {optimizer: adam, schedule: constant, lr: 1.0e-4, weight_decay: 0.0, model.bottleneck: null}
    search: {lr: "10^U(-4.5, -3)"}
  usps_to_mnist: *cycada
