defaults: [_mnist, _self_]
_target_: dabench.data.mnist.RotatedMNIST
label: RMNIST
summary: All 70,000 digits, turned by six angles.
order: 20
version: 1
domains: ["0", "15", "30", "45", "60", "75"]
