_target_: dabench.acquisition.wilds.Wilds
reader: dabench.acquisition.wilds.iwildcam
folder: iwildcam_v2.0
aliases: [iwildcam]
index: [metadata.csv]
counts: {train: 129809, val: 14961, test: 42791, id_val: 7314, id_test: 8154}
home: https://wilds.stanford.edu/downloads
mirrors:
  - url: https://worksheets.codalab.org/rest/bundles/0x6313da2b204647e79a14b468131fcd64/contents/blob/
    name: iwildcam_v2.0.tar.gz
