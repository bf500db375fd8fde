_target_: dabench.acquisition.benchmarks.ImageBenchmark
folder: PACS
aliases: [kfold]
counts: {art_painting: 2048, cartoon: 2344, photo: 1670, sketch: 3929}
classes: 7
home: https://github.com/MachineLearning2020/Homework3-PACS
mirrors:
  - url: https://github.com/MachineLearning2020/Homework3-PACS/archive/d586a6c.zip
  - {drive: 1JFr8f805nMUelQWWmfnJR3y4_SYoN5Pd, name: PACS.zip}
  - hub: flwrlabs/pacs
    revision: 394113073258ead631f617d2e13bb377c0715c4b
    files:
      - url: data/train-00000-of-00001.parquet
        sha256: 4fc041ee92eec6043fe6e2859e8bdd138e5f958bc621afd153879812cbe65ff5
