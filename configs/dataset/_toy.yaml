family: vectors
offers: [classes, arrays]
setting: adaptation
domains: {source: Source, target: Target}
default_target: target
examples: 4000
shift: covariate
target_prior: 0.85 # the second class's fraction of the target, under shift=prior
run: {steps: 1500, eval_every: 100, lr: 0.01, schedule: annealed, model.width: 32}
search:
  lr: 10^U(-3, -1.5)
limits:
  examples: "[20, 1000000]"
  shift: [covariate, prior, concept]
  target_prior: (0, 1)
