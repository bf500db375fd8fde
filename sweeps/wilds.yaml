summary: Five algorithms on seven WILDS sets, with the official models and hyperparameters.
datasets: [iwildcam, camelyon17, rxrx1, fmow, civilcomments, amazon, poverty]
algorithms: [erm, irm, groupdro, coral, vrex]
selections: [official_validation]
trials: 5 # PovertyMap has five folds, and takes one in each trial
draws: 1
