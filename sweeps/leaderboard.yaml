summary: The published protocol in full, which is 73,920 runs.
datasets: [colored_mnist, rotated_mnist, vlcs, pacs, office_home, terra_incognita, domain_net]
algorithms:
  - erm
  - irm
  - groupdro
  - mixup
  - mldg
  - coral
  - mmd
  - dann
  - cdann
  - mtl
  - sagnet
  - {name: arm, train_context: false}
  - vrex
  - rsc
selections: [training_domain, leave_one_domain_out, oracle]
trials: 3
draws: 20
spread: sem
