defaults: [_wilds, _self_]
label: FMoW
summary: Land use from satellites, tested on later years.
order: 430
version: 1
collection: fmow
data: [fmow]
model: densenet121
size: 224
run: {steps: 144120, eval_every: 2402, batch_size: 32, lr: 1.0e-4, lr_decay: 0.0864}
search:
  lr: 10^U(-5.0, -3.5)
when:
  by_domain:
    run: {groups: 8, batch_size: 4}
  coral:
    run: {algorithm.penalty_weight: 0.1}
