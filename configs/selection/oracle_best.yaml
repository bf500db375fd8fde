_target_: dabench.selection.rules.highest
label: best checkpoint on the target validation set
summary: The draw and checkpoint that score best on held-out target labels.
order: 100
measures: [target_val]
