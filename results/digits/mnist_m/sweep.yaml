summary: MNIST→MNIST-M with the recipe of Ganin et al., for 20,000 steps.
datasets: [mnist_to_mnist_m]
algorithms: [erm, dann, train_on_target]
selections: [last, source_validation, importance_weighted, dev, information_maximisation, bnm, oracle_best]
eval_every: 2000
trials: 3
