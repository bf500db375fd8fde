_target_: dabench.algorithms.generalization.fishr.Fishr
label: Fishr
summary: Matches the variance of the head's gradients across domains.
order: 240
version: 1
compares_domains: true
penalty_weight: 1000.0
anneal_steps: 1500
ema: 0.95
search:
  penalty_weight: 10^U(1, 4)
  anneal_steps: floor(U(0, 5000))
  ema: U(0.9, 0.99)
limits:
  ema: "[0, 1)"
  batch_size: "[2, 1000000]"
when:
  frozen: &short
    anneal_steps: 300
    search: {anneal_steps: "floor(U(0, 1000))"}
  vectors: *short
  colored_mnist_mini: *short
  rotated_mnist_mini: *short
