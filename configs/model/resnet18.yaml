defaults: [_backbone, _self_]
summary: ResNet-18 with the original ImageNet weights.
order: 40
version: 1
name: resnet18.tv_in1k
memory_gb: 4
