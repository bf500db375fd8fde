_target_: dabench.acquisition.benchmarks.TerraIncognita
folder: terra_incognita
counts: {location_100: 4879, location_38: 9767, location_43: 4020, location_46: 6122}
current_total: 24330 # what the annotations have given since 2022
domain_aliases: {location_100: [L100], location_38: [L38], location_43: [L43], location_46: [L46]}
classes: 10
keep: [bird, bobcat, cat, coyote, dog, empty, opossum, rabbit, raccoon, squirrel]
home: https://lila.science/datasets/caltech-camera-traps
mirrors:
  - base: https://storage.googleapis.com/public-datasets-lila/caltechcameratraps/
    files: [{url: eccv_18_annotations.tar.gz}, {url: eccv_18_all_images_sm.tar.gz}]
