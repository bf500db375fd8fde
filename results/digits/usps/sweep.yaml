summary: MNIST and USPS in both directions, in short runs.
datasets: [mnist_to_usps, usps_to_mnist]
algorithms: [erm, dann, adda, {name: cyclegan, batch_size: 32}, train_on_target]
selections: [last, source_validation, importance_weighted, dev, information_maximisation, bnm, oracle_best]
steps: 2500
eval_every: 500
batch_size: 64
trials: 3
