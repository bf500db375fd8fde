defaults: [rotated_mnist, _self_]
label: RMNIST-mini
summary: Rotated MNIST from 5,000 embedded digits; needs no download.
order: 120
version: 1
model: mlp
embedded: true
run: {steps: 1001}
data: []
