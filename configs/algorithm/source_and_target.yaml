_target_: dabench.algorithms.adaptation.source_and_target.SourceAndTarget
label: Source + target
summary: Trains on the source and on the few labelled target examples.
order: 12
version: 1
settings: [semi_supervised]
