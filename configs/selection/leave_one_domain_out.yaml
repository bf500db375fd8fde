_target_: dabench.selection.rules.leave_one_domain_out
label: leave-one-domain-out cross-validation
summary: The draw and checkpoint that score best on each source, in runs that left it out.
order: 20
settings: [generalization]
measures: [left_out]
