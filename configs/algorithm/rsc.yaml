_target_: dabench.algorithms.generalization.rsc.RSC
label: RSC
summary: Mutes the features that the prediction leans on most.
order: 140
version: 1
needs: [classes]
feature_drop: 0.3333333333333333
batch_drop: 0.3333333333333333
search:
  feature_drop: U(0, 0.5)
  batch_drop: U(0, 0.5)
limits:
  feature_drop: "[0, 1]"
  batch_drop: "[0, 1]"
