_target_: dabench.algorithms.generalization.groupdro.GroupDRO
label: GroupDRO
summary: Moves weight to the domains with the highest risk.
order: 30
version: 1
compares_domains: true
eta: 0.01
search:
  eta: 10^U(-3, -1)
departs: The loss is not divided again by the number of domains.
