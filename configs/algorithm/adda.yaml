_target_: dabench.algorithms.adaptation.adda.ADDA
label: ADDA
summary: Trains a separate target encoder to fool a discriminator.
order: 300
settings: [adaptation, semi_supervised]
unlabelled: true
adapt_lr: 2.0e-4
search:
  adapt_lr: 10^U(-5, -3.5)
limits:
  adapt_lr: (0, inf)
