_target_: dabench.models.digit_nets.DannGTSRB
summary: Ganin et al.'s network for traffic signs.
order: 120
version: 1
needs: [images]
mean: 0.35
