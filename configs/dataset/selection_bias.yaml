defaults: [_toy, _self_]
_target_: dabench.data.toys.SelectionBias
label: SelectionBias
summary: A toy whose target lies where the source is sparse, with a known density ratio.
order: 280
version: 1
model: linear
