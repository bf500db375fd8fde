defaults: [_photos, _self_]
_target_: dabench.data.photos.Folder
summary: Your own DOMAIN/CLASS/PICTURE tree, given as dataset.path=DIR.
order: 900
discover: dabench.data.store.tree.domain_names
paths: [path]
path: null
