_target_: dabench.algorithms.adaptation.importance_weighting.ImportanceWeighting
label: Importance weighting
summary: Weights each source example by how typical of the target it is.
order: 15
version: 1
settings: [adaptation]
needs: [arrays]
unlabelled: true
mode: reweight
power: 1.0 # below 1, trades bias for variance
search:
  power: U(0.3, 1)
limits:
  mode: [reweight, resample]
