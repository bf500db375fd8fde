summary: CyCADA on MNIST and USPS in both directions, at a fifth of its default length.
datasets: [mnist_to_usps, usps_to_mnist]
algorithms: [cycada]
selections: [last, source_validation, importance_weighted, dev, information_maximisation, bnm, oracle_best]
steps: 10000
eval_every: 500
trials: 3
