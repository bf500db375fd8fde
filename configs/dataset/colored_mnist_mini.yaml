defaults: [colored_mnist, _self_]
label: CMNIST-mini
summary: Colored MNIST from 5,000 embedded digits; needs no download.
order: 110
version: 1
model: mlp
embedded: true
run: {steps: 1001}
data: []
