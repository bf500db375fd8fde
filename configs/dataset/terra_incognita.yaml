defaults: [_photos, _self_]
_target_: dabench.data.photos.Benchmark
label: TerraInc
summary: Ten classes from four camera traps.
order: 60
version: 1
collection: terra_incognita
data: [terra_incognita]
domains: {location_100: L100, location_38: L38, location_43: L43, location_46: L46}
