_target_: dabench.algorithms.generalization.coral.CORAL
label: CORAL
summary: Matches the means and covariances of the domains' features.
order: 60
version: 1
compares_domains: true
settings: [generalization, adaptation, semi_supervised]
unlabelled: true
penalty_weight: 1.0
search:
  penalty_weight: 10^U(-1, 1)
limits:
  batch_size: "[2, 1000000]"
