_target_: dabench.algorithms.adaptation.mcc.MCC
label: MCC
summary: Keeps each target prediction from straddling two classes.
order: 310
version: 1
settings: [adaptation, semi_supervised]
needs: [classes]
unlabelled: true
penalty_weight: 1.0
temperature: 2.5
search:
  penalty_weight: 10^U(-1, 0.5)
  temperature: U(1.5, 3.5)
limits:
  temperature: (0, inf)
