defaults: [_adaptation, _self_]
_target_: dabench.data.pairs.Pair
label: SVHN→MNIST
summary: House numbers, to handwritten digits.
order: 220
version: 1
domains: {svhn: SVHN, mnist: MNIST}
default_target: mnist
data: [svhn, mnist]
model: dann_svhn
classes: 10
size: 32
channels: 3
run: {steps: 200000, eval_every: 10000, schedule: constant, model.mean: 0.29}
