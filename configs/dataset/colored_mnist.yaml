defaults: [_mnist, _self_]
_target_: dabench.data.mnist.ColoredMNIST
label: CMNIST
summary: All 70,000 digits, with a colour that predicts the label until the last domain.
order: 10
version: 1
domains: ["+90%", "+80%", "-90%"]
