defaults: [_adaptation, _self_]
_target_: dabench.data.pairs.Pair
label: MNIST→USPS
summary: Handwritten digits, to postal digits.
order: 240
version: 1
domains: {mnist: MNIST, usps: USPS}
default_target: usps
data: [mnist, usps]
model: lenet
classes: 10
size: 28
channels: 1
run: {steps: 10000, eval_every: 500, batch_size: 128}
departs: All of both training sets, dropout, and SGD on the schedule of Ganin et al.
