defaults: [_wilds, _self_]
label: iWildCam
summary: Species in camera traps, tested on new cameras.
order: 400
version: 1
collection: iwildcam
data: [iwildcam]
model: resnet50
size: 448
run: {steps: 97368, eval_every: 8114, batch_size: 16, lr: 3.0e-5}
search:
  lr: 10^U(-5.5, -4.0)
when:
  by_domain:
    run: {groups: 2, batch_size: 8}
  coral:
    run: {algorithm.penalty_weight: 10.0}
