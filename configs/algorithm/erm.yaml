_target_: dabench.algorithms.generalization.erm.ERM
label: ERM
summary: Pools the source domains and minimises the mean loss.
order: 10
version: 1
pooled: true
settings: [generalization, adaptation, semi_supervised]
when:
  adaptation: {label: Source only}
  semi_supervised: {label: Source only}
