_target_: dabench.selection.rules.oracle
label: test-domain validation set
summary: The draw whose last checkpoint scores best on held-out target data.
order: 30
measures: [target_val]
