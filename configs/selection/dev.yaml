_target_: dabench.selection.rules.highest
label: deep embedded validation (DEV)
summary: Importance-weighted validation in feature space, with a control variate.
order: 70
measures: [dabench.selection.validators.dev]
settings: [adaptation, semi_supervised]
