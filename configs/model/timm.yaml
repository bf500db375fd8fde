defaults: [_backbone, _self_]
summary: Any timm model, given as model.name=NAME.
order: 80
version: 1
