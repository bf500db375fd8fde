_target_: dabench.selection.rules.last
label: default hyperparameters, last step
summary: No selection at all.
order: 40
default_draw_only: true
