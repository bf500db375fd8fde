_target_: dabench.acquisition.members.Members
reader: dabench.acquisition.digits.mnist
folder: MNIST/raw
members: [train-images-idx3-ubyte, train-labels-idx1-ubyte, t10k-images-idx3-ubyte, t10k-labels-idx1-ubyte]
counts: {train: 60000, test: 10000}
classes: 10
automatic: true
home: https://ossci-datasets.s3.amazonaws.com/mnist/
mirrors:
  - base: https://ossci-datasets.s3.amazonaws.com/mnist/
    files: &files
      - {url: train-images-idx3-ubyte.gz, md5: f68b3c2dcbeaaa9fbdd348bbdeb94873}
      - {url: train-labels-idx1-ubyte.gz, md5: d53e105ee54ea40749a09fcbcd1e9432}
      - {url: t10k-images-idx3-ubyte.gz, md5: 9fb629c4189551a2d022fa330f9573f3}
      - {url: t10k-labels-idx1-ubyte.gz, md5: ec29112dd5afa0611ce80d1b7f02629c}
  - base: http://yann.lecun.com/exdb/mnist/
    files: *files
