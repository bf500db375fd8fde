_target_: dabench.algorithms.generalization.erm.ERM
label: Train on target
summary: Trains on the target's own labels, as the mark that adaptation aims for.
order: 2000
version: 1
settings: [adaptation, semi_supervised]
trains_on: target
