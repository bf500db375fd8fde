defaults: [_photos, _self_]
_target_: dabench.data.photos.Benchmark
label: OfficeHome
summary: 65 everyday objects in four styles.
order: 50
version: 1
collection: office_home
data: [office_home]
domains: {Art: A, Clipart: C, Product: P, Real World: R}
