# Each set's defaults are the official ones; `steps` is its epochs, and a checkpoint ends each.
_target_: dabench.data.wilds.Wilds
family: wilds
domains: {train: Train, test: Test}
default_target: test
beside: [In-distribution]
selections: [official_validation, last]
when:
  irm:
    run: {algorithm.penalty_weight: 1.0}
