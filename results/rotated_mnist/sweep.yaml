summary: The leaderboard's 14 algorithms on all of Rotated MNIST, with a small MLP.
datasets: [rotated_mnist]
algorithms: [erm, irm, groupdro, mixup, mldg, coral, mmd, dann, cdann, mtl, sagnet, arm, vrex, rsc]
selections: [training_domain, oracle]
model: mlp
model.width: 64
steps: 1001
eval_every: 200
trials: 3
draws: 2
