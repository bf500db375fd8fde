_target_: dabench.acquisition.members.Members
reader: dabench.acquisition.digits.mnist_m
folder: mnist_m
members: [mnist_m_train, mnist_m_train_labels.txt, mnist_m_test, mnist_m_test_labels.txt]
counts: {train: 59001, test: 9001}
classes: 10
home: http://yaroslav.ganin.net
mirrors:
  - url: https://cornell.box.com/shared/static/jado7quprg6hzzdubvwzh9umr75damwi
    name: mnist_m.tar.gz
    md5: 859df31c91afe82e80e5012ba928f279
  - url: https://github.com/ShichengChen/Domain-Adversarial-Training-of-Neural-Networks/archive/dae4e08.zip
