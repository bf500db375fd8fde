_target_: dabench.algorithms.adaptation.prior_correction.PriorCorrection
label: Prior correction
summary: Estimates the target's class proportions, and corrects the predictions for them.
order: 16
version: 1
settings: [adaptation]
needs: [classes]
unlabelled: true
method: em
limits:
  method: [em, bbse]
