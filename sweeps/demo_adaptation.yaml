summary: Adaptation on two toys and on embedded digits, in a few minutes; needs no download.
datasets: [blended_digits_mini, selection_bias, two_moons]
algorithms: [erm, importance_weighting, mmd, dann, train_on_target]
selections: [last, information_maximisation, oracle_best]
trials: 3
draws: 1
steps: 1000
