# How the figures of adaptation.csv were made. A dataset's `backbone` is a model's name here, or a
# timm architecture, which was pretrained on ImageNet and fine-tuned. A note under `methods` marks
# a variant of that method, unless a row's arguments are those of `same_if`.
tllib:
  label: TLlib
  credit: The tables of thuml/Transfer-Learning-Library, at commit c4aa59e, and 07be169 for digits.
  datasets:
    office_31: {backbone: resnet50, transductive: true, note: &runs Adversarial methods average three runs.}
    office_home: {backbone: resnet50, transductive: true}
    visda: {backbone: resnet101, transductive: true, metric: balanced_accuracy, note: *runs}
    mnist_to_usps: &digits
      backbone: lenet
      note: >-
        One run, at the epoch that is best on the test split itself; oracle_best here reads a
        validation split.
    usps_to_mnist: *digits
    svhn_to_mnist: {<<: *digits, backbone: DTN}
  methods:
    adda:
      note: TLlib's ADDA reverses the gradient, where the paper's inverts the labels.
      same_if: {encoder_loss: reversal}
ganin:
  label: Ganin et al. 2016
  credit: Tables 1 and 2 of "Domain-Adversarial Training of Neural Networks".
  datasets:
    amazon_reviews:
      backbone: dann_shallow
      note: >-
        Reverse validation chose λ and the width, and source validation the epoch. The average is
        that of its 12 figures.
    mnist_to_mnist_m: {backbone: dann_mnist}
    syn_numbers_to_svhn: {backbone: dann_svhn}
    svhn_to_mnist: {backbone: dann_svhn}
    syn_signs_to_gtsrb: {backbone: dann_gtsrb}
tzeng:
  label: Tzeng et al. 2017
  credit: '"Adversarial Discriminative Domain Adaptation".'
  second_hand: true
  datasets:
    mnist_to_usps: &subsets {backbone: lenet, subsets: true}
    usps_to_mnist: *subsets
    svhn_to_mnist: {backbone: lenet}
hoffman:
  label: Hoffman et al. 2018
  credit: '"CyCADA: Cycle-Consistent Adversarial Domain Adaptation".'
  second_hand: true
  datasets:
    mnist_to_usps: {backbone: lenet}
    usps_to_mnist: {backbone: lenet}
    svhn_to_mnist: {backbone: unknown}
  methods:
    cycada:
      note: The released generators of Hoffman et al. have 64 filters and 9 blocks.
      same_if: {width: 64, blocks: 9}
long:
  label: Long et al. 2018
  credit: '"Conditional Adversarial Domain Adaptation".'
  second_hand: true
  datasets:
    office_31: {backbone: resnet50, transductive: true}
    office_home: {backbone: resnet50, transductive: true}
    mnist_to_usps: &unknown {backbone: unknown}
    usps_to_mnist: *unknown
    svhn_to_mnist: *unknown
  methods:
    cdan:
      note: The figures of Long et al. are CDAN+E's, which weights each example by its entropy.
saito:
  label: Saito et al. 2018
  credit: '"Maximum Classifier Discrepancy for Unsupervised Domain Adaptation".'
  second_hand: true
  datasets:
    usps_to_mnist: &own {backbone: unknown}
    svhn_to_mnist: *own
    syn_signs_to_gtsrb: *own
liang:
  label: Liang et al. 2020
  credit: The results of SHOT in tim-learn/SHOT, each the mean of three runs.
  datasets:
    office_31: {backbone: resnet50, transductive: true}
    office_home: {backbone: resnet50, transductive: true}
    visda: {backbone: resnet101, transductive: true, metric: balanced_accuracy}
    mnist_to_usps: &bottleneck {backbone: shot_lenet}
    usps_to_mnist: *bottleneck
    svhn_to_mnist: {backbone: DTN}
  methods:
    erm:
      note: The source only of Liang et al. has label smoothing and a weight-normalised head.
