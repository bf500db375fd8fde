_target_: dabench.acquisition.benchmarks.DomainNet
folder: domain_net
counts: {clipart: 48129, infograph: 51605, painting: 72266, quickdraw: 172500, real: 172947, sketch: 69128}
classes: 345
home: http://ai.bu.edu/M3SDA/
mirrors:
  - base: http://csr.bu.edu/ftp/visda/2019/multi-source/
    files:
      - {url: domainnet/txt/clipart_train.txt}
      - {url: domainnet/txt/clipart_test.txt}
      - {url: domainnet/txt/infograph_train.txt}
      - {url: domainnet/txt/infograph_test.txt}
      - {url: domainnet/txt/painting_train.txt}
      - {url: domainnet/txt/painting_test.txt}
      - {url: domainnet/txt/quickdraw_train.txt}
      - {url: domainnet/txt/quickdraw_test.txt}
      - {url: domainnet/txt/real_train.txt}
      - {url: domainnet/txt/real_test.txt}
      - {url: domainnet/txt/sketch_train.txt}
      - {url: domainnet/txt/sketch_test.txt}
      - {url: groundtruth/clipart.zip, sha256: f8f248a3e8bbc9868c523ae24e6601b4c2ad102afc60c0efeb4f3255df22354d}
      - {url: infograph.zip, sha256: 891e14f476317e97b6f06d6498c11d0a5b8d0c8b57210765ed9beb072da611fa}
      - {url: groundtruth/painting.zip, sha256: fa47e6d405503ea0286cabd767f176bd30e988b63ddd7b9db16cf030c9770015}
      - {url: quickdraw.zip, sha256: 9f37df2a8c3733703dbb35ad9964202a65f675ca30137756457537536b485d84}
      - {url: real.zip, sha256: d7fe010b430c5b510f85d657d38c4a1924822695fabea4fef57bd00dba251d63}
      - {url: sketch.zip, sha256: 23a7dbae7016b343e934399beaa8a68728fb5e570ebe2c71df9b75cf91c499fc}
  - {hub: wltjr1007/DomainNet, revision: ee20570ae7a29c51571e55a9a17983f7625295d6}
