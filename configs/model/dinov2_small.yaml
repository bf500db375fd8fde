defaults: [_backbone, _self_]
summary: DINOv2 ViT-S/14, pretrained without labels.
order: 60
version: 1
name: vit_small_patch14_dinov2.lvd142m
