summary: MNIST and USPS in both directions, for the first of TLlib's 20 epochs.
datasets: [mnist_to_usps, usps_to_mnist]
algorithms: [erm, dann, cdan]
selections: [last, source_validation, importance_weighted, dev, information_maximisation, bnm, oracle_best]
steps: 2500
eval_every: 500
trials: 3
