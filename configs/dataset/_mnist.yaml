# The published protocol for 28×28 images.
family: digits
model: mnist_cnn
embedded: false
run: {steps: 5001, eval_every: 100, lr: 1.0e-3, batch_size: 64}
search:
  lr: 10^U(-4.5, -2.5)
  batch_size: floor(2^U(3, 9))
data: [mnist]
