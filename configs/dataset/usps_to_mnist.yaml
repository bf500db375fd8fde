defaults: [_adaptation, _self_]
_target_: dabench.data.pairs.Pair
label: USPS→MNIST
summary: Postal digits, to handwritten digits.
order: 250
version: 1
domains: {usps: USPS, mnist: MNIST}
default_target: mnist
data: [usps, mnist]
model: lenet
classes: 10
size: 28
channels: 1
run: {steps: 10000, eval_every: 500, batch_size: 128}
departs: All of both training sets, dropout, and SGD on the schedule of Ganin et al.
