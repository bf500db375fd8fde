defaults: [_backbone, _self_]
summary: DenseNet-121 with the original ImageNet weights.
order: 70
version: 1
name: densenet121.tv_in1k
