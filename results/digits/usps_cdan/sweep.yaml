summary: CDAN on MNIST→USPS, for the first four of TLlib's 20 epochs.
datasets: [mnist_to_usps]
algorithms: [cdan]
selections: [last, source_validation, importance_weighted, dev, information_maximisation, bnm, oracle_best]
steps: 10000
eval_every: 1000
trials: 3
