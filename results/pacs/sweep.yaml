summary: The leaderboard's 14 algorithms on all of PACS, on the frozen features of two backbones.
datasets:
  - {name: pacs, label: PACS (ResNet-50), model: resnet50}
  - {name: pacs, label: PACS (DINOv2-small), model: dinov2_small}
algorithms: [erm, irm, groupdro, mixup, mldg, coral, mmd, dann, cdann, mtl, sagnet, arm, vrex, rsc]
selections: [training_domain, oracle]
model.frozen: true
model.width: 128
trials: 3
draws: 2
