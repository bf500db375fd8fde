_target_: blobs.Blobs
label: Blobs
domains: [a, b, c, d]
model: mlp
noise: 0.2
target_offset: 0.0
scramble_target: false
run: {steps: 13, eval_every: 4, lr: 0.01, batch_size: 8, model.width: 16}
limits: {target_offset: "(-inf, inf)"}
search:
  lr: 10^U(-2.5, -2)
  batch_size: floor(2^U(3, 4))
