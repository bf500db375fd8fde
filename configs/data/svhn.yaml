_target_: dabench.acquisition.members.Members
reader: dabench.acquisition.digits.house_numbers
folder: SVHN
members: [train_32x32.mat, test_32x32.mat]
counts: {train: 73257, test: 26032}
classes: 10
home: http://ufldl.stanford.edu/housenumbers/
mirrors:
  - base: http://ufldl.stanford.edu/housenumbers/
    files:
      - {url: train_32x32.mat, md5: e26dedcc434d2e4c54c9b2d4a06d8373}
      - {url: test_32x32.mat, md5: eb5a983be6a315427106f1b164d9cef3}
