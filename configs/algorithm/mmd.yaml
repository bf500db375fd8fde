_target_: dabench.algorithms.generalization.mmd.MMD
label: MMD
summary: Matches the domains' features under a kernel.
order: 70
version: 1
compares_domains: true
settings: [generalization, adaptation, semi_supervised]
unlabelled: true
penalty_weight: 1.0
kernel: fixed
search:
  penalty_weight: 10^U(-1, 1)
limits:
  kernel: [fixed, adaptive, linear]
when:
  unlabelled: {kernel: adaptive}
