defaults: [_photos, _self_]
_target_: dabench.data.photos.Benchmark
label: DomainNet
summary: 345 classes in six styles.
order: 70
version: 1
collection: domain_net
data: [domain_net]
domains: {clipart: clip, infograph: info, painting: paint, quickdraw: quick, real: real, sketch: sketch}
run: {eval_every: 1000}
search:
  batch_size: floor(2^U(3, 5))
