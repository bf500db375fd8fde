_target_: dabench.selection.rules.highest
label: importance-weighted source validation
summary: The lowest source validation loss, weighted to resemble the target.
order: 60
measures: [dabench.selection.validators.weighted_validation]
settings: [adaptation, semi_supervised]
