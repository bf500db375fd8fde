defaults: [_adaptation, _self_]
_target_: dabench.data.pairs.Pair
label: SynSigns→GTSRB
summary: Rendered traffic signs, to photographed ones.
order: 230
version: 1
domains: {syn_signs: SynSigns, gtsrb: GTSRB}
default_target: gtsrb
data: [syn_signs, gtsrb]
model: dann_gtsrb
classes: 43
size: 40
channels: 3
run: {steps: 100000, eval_every: 5000}
departs: Tests on GTSRB's official test file. The paper gives no training length.
