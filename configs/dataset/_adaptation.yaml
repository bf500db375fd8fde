# The schedule of Ganin et al. 2016.
family: pairs
setting: adaptation
run: {steps: 20000, eval_every: 1000, batch_size: 64, optimizer: sgd, schedule: annealed, lr: 0.01}
search:
  lr: 10^U(-2.5, -1.5)
departs: The paper gives no training length. A tenth of each training set validates.
