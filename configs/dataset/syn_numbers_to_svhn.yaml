defaults: [_adaptation, _self_]
_target_: dabench.data.pairs.Pair
label: SynNumbers→SVHN
summary: Rendered digits, to house numbers.
order: 210
version: 1
domains: {syn_numbers: SynNumbers, svhn: SVHN}
default_target: svhn
data: [syn_numbers, svhn]
model: dann_svhn
classes: 10
size: 32
channels: 3
run: {steps: 100000, eval_every: 5000}
