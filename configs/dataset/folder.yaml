defaults: [_photos, _self_]
_target_: dabench.data.photos.Folder
summary: Your own DOMAIN/CLASS/IMAGE tree, given as dataset.path=DIR.
order: 900
version: 1
discover: dabench.acquisition.image_folder.domain_names
paths: [path]
path: null
