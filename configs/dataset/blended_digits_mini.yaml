defaults: [_adaptation, _self_]
_target_: dabench.data.pairs.Blended
label: BlendedDigits-mini
summary: Embedded digits, to others blended with two sample photos; needs no download.
order: 270
version: 1
domains: {plain: Plain, blended: Blended}
default_target: blended
model: small_cnn
embedded: true
run: {steps: 1500, eval_every: 100, batch_size: 32, optimizer: adam, lr: 2.0e-3}
search:
  lr: 10^U(-3.5, -2.5)
