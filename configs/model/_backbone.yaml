_target_: dabench.models.backbone.backbone
needs: [images]
memory_gb: 12
paths: [weights]
name: null
weights: null # a .safetensors file, in place of the download
pretrained: true
normalise: true
freeze_bn: true
dropout: 0.0
bottleneck: null
lr_factor: 1.0
frozen: false
width: 512 # of the layer that learns on frozen features
search:
  dropout: [0.0, 0.1, 0.5]
limits:
  dropout: "[0, 1)"
  bottleneck: "[2, 65536]"
  width: "[2, 65536]"
when:
  unlabelled: {freeze_bn: false, bottleneck: 256, lr_factor: 0.1}
  wilds: {freeze_bn: false, search: {dropout: null}}
  frozen:
    run: {steps: 1001, eval_every: 50, optimizer: adam, schedule: constant, lr: 3.0e-4, weight_decay: 0.0}
    search:
      lr: 10^U(-4.5, -2.5)
      batch_size: floor(2^U(4, 7))
      weight_decay: 10^U(-6, -2)
