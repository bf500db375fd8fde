_target_: dabench.algorithms.generalization.vrex.VREx
label: VREx
summary: Penalises the variance of the domains' risks.
order: 130
version: 1
compares_domains: true
penalty_weight: 10.0
anneal_steps: 500
search:
  penalty_weight: 10^U(-1, 5)
  anneal_steps: floor(10^U(0, 4))
when:
  frozen:
    search:
      anneal_steps: floor(10^U(0, 3))
