defaults: [_wilds, _self_]
_target_: dabench.data.wilds.RxRx1
label: RxRx1
summary: Genetic treatments of cells, tested on new experiments.
order: 420
version: 1
collection: rxrx1
data: [rxrx1]
model: resnet50
size: 256
run: {steps: 50850, eval_every: 565, batch_size: 72, lr: 1.0e-3, weight_decay: 1.0e-5, schedule: cosine, warmup: 0.1065, model.normalise: false}
search:
  lr: 10^U(-4.0, -2.5)
when:
  by_domain:
    run: {groups: 9, batch_size: 8}
  coral:
    run: {algorithm.penalty_weight: 0.1}
