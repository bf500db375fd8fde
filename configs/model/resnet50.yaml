defaults: [_backbone, _self_]
summary: The leaderboard's ResNet-50, with batch norm's statistics frozen.
order: 50
version: 1
name: resnet50.tv_in1k
