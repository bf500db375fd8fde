defaults: [_photos, _self_]
_target_: dabench.data.photos.Benchmark
label: PACS
summary: Seven classes in four styles.
order: 40
version: 1
collection: pacs
data: [pacs]
domains: {art_painting: A, cartoon: C, photo: P, sketch: S}
