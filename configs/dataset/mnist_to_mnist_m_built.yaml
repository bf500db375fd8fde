defaults: [_adaptation, _self_]
_target_: dabench.data.pairs.Blended
label: MNIST→MNIST-M (built)
summary: MNIST-M built here from MNIST and BSDS500; not the same images as the published set.
order: 260
version: 1
domains: {mnist: MNIST, mnist_m: MNIST-M}
default_target: mnist_m
data: [mnist, bsds500]
model: dann_mnist
embedded: false
