summary: ADDA on MNIST and USPS in both directions, at its full length.
datasets: [mnist_to_usps, usps_to_mnist]
algorithms: [adda]
selections: [last, source_validation, importance_weighted, dev, information_maximisation, bnm, oracle_best]
trials: 3
