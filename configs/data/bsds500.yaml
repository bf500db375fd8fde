_target_: dabench.acquisition.members.Members
reader: dabench.acquisition.digits.photos
folder: BSDS500/data
members: [images/train]
counts: {train: 200}
home: https://github.com/BIDS/BSDS500
mirrors:
  - url: http://www.eecs.berkeley.edu/Research/Projects/CS/vision/grouping/BSR/BSR_bsds500.tgz
  - url: https://github.com/BIDS/BSDS500/archive/a04b7c6.zip
