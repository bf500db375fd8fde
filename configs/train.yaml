# The keys of a run come from dabench/config/keys.py; null leaves one to the entries.
defaults:
  - run_keys
  - dataset: colored_mnist_mini
  - model: ${default_model:${dataset}}
  - algorithm: erm
  - selection: ${default_selection:${dataset}}
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
  - _self_

hydra:
  # A run's folder follows from its identity, so Hydra needs none of its own.
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: outputs/multirun
    subdir: .
  help:
    app_name: dabench train
    template: |
      Train one model:  dabench train dataset=NAME algorithm=NAME target=DOMAIN [key=value ...]

      == Entries ==
      $APP_CONFIG_GROUPS

      == Keys (null leaves a key to the entries) ==
      $CONFIG
      Use --hydra-help for Hydra's own options.
