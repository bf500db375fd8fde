_target_: dabench.selection.rules.training_domain
label: official validation split
summary: The draw and checkpoint that score best on the validation split of a WILDS set.
order: 55
measures: [source_val]
