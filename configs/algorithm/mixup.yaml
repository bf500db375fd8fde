_target_: dabench.algorithms.generalization.mixup.Mixup
label: Mixup
summary: Trains on blends of examples from two domains.
order: 40
version: 1
compares_domains: true
needs: [arrays]
alpha: 0.2
search:
  alpha: 10^U(-1, 1)
limits:
  alpha: (0, inf)
departs: The search draws alpha; the published one always gave 0.1.
