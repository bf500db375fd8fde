defaults: [_adaptation, _self_]
_target_: dabench.data.pairs.Pair
label: MNIST→MNIST-M
summary: Digits, to digits blended with colour photos.
order: 200
version: 1
domains: {mnist: MNIST, mnist_m: MNIST-M}
default_target: mnist_m
data: [mnist, mnist_m]
model: dann_mnist
classes: 10
size: 28
channels: 3
