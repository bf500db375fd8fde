_target_: dabench.acquisition.benchmarks.ImageBenchmark
folder: office31
aliases: [office, domain_adaptation_images]
counts: {amazon: 2817, dslr: 498, webcam: 795}
classes: 31
home: https://drive.google.com/uc?id=0B4IapRTv9pJ1WGZVd1VDMmhwdlE
mirrors:
  - url: https://cornell.box.com/shared/static/3v2ftdkdhpz1lbbr4uhu0135w7m79p7q
    name: office31.tar.gz
    md5: 89818e596f3cdda1d56da0f077435faa
  - {drive: 0B4IapRTv9pJ1WGZVd1VDMmhwdlE, name: domain_adaptation_images.tar.gz}
