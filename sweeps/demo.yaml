summary: Four algorithms on the embedded digits, in about two minutes; needs no download.
datasets: [colored_mnist_mini, rotated_mnist_mini]
algorithms:
  - erm
  - {name: irm, anneal_steps: 150}
  - groupdro
  - coral
selections: [training_domain]
trials: 3
draws: 1
steps: 301
eval_every: 50
batch_size: 32
