_target_: dabench.algorithms.generalization.irm.IRM
label: IRM
summary: Seeks features on which one classifier is optimal in every domain.
order: 20
version: 1
penalty_weight: 100.0
anneal_steps: 500
search:
  penalty_weight: 10^U(-1, 5)
  anneal_steps: floor(10^U(0, 4))
limits:
  batch_size: "[2, 1000000]"
when:
  frozen:
    search:
      anneal_steps: floor(10^U(0, 3))
