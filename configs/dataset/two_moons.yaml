defaults: [_toy, _self_]
_target_: dabench.data.toys.TwoMoons
label: TwoMoons
summary: A toy of two half circles, turned in the target.
order: 290
version: 1
model: mlp
degrees: 35.0
noise: 0.1
limits:
  degrees: "[-360, 360]"
