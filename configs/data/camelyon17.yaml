_target_: dabench.acquisition.wilds.Wilds
reader: dabench.acquisition.wilds.camelyon17
folder: camelyon17_v1.0
aliases: [camelyon17]
index: [metadata.csv]
counts: {train: 302436, val: 34904, test: 85054, id_val: 33560}
home: https://wilds.stanford.edu/downloads
mirrors:
  - url: https://worksheets.codalab.org/rest/bundles/0xe45e15f39fb54e9d9e919556af67aabe/contents/blob/
    name: camelyon17_v1.0.tar.gz
