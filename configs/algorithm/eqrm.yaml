_target_: dabench.algorithms.generalization.eqrm.EQRM
label: EQRM
summary: Minimises a high quantile of the domains' risks.
order: 250
version: 1
compares_domains: true
quantile: 0.75
erm_share: 0.5 # of the steps, before the quantile takes over
lr_factor: 0.02 # of the learning rate, from then on
search:
  quantile: U(0.5, 0.99)
  erm_share: U(0.1, 0.7)
  lr_factor: 10^U(-2, 0)
limits:
  quantile: (0, 1)
  erm_share: "[0, 1]"
  lr_factor: (0, inf)
