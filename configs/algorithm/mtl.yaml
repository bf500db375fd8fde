_target_: dabench.algorithms.generalization.mtl.MTL
label: MTL
summary: Gives the head the mean feature of the example's domain.
order: 100
version: 1
ema: 0.99
search:
  ema: [0.5, 0.9, 0.99, 1.0]
limits:
  ema: (0, 1]
departs: The head reads the domain embedding; the published one read noise.
