"""The short runs whose curves are stored in fixtures/curves.json, and the data that they read."""

import numpy as np
from PIL import Image

from helpers import layouts, molecules, reviews, wilds

WILDS = ("iwildcam", "camelyon17", "rxrx1", "fmow", "civilcomments", "amazon", "poverty")
PAIRS = ("mnist_to_mnist_m", "mnist_to_mnist_m_built", "mnist_to_usps", "usps_to_mnist")
PAIRS += ("svhn_to_mnist", "syn_numbers_to_svhn", "syn_signs_to_gtsrb")
SHORT_SCHEDULES = {
    **dict.fromkeys(("irm", "vrex", "fishr"), "algorithm.anneal_steps=3"),
    **dict.fromkeys(("cyclegan", "cycada"), "algorithm.blocks=1 algorithm.width=4"),
    "afn": "algorithm.bottleneck=32 optimizer=sgd",
}
# Plain SGD keeps one machine's rounding from growing into another's curve.
SGD = "optimizer=sgd lr=0.01"
BRIEF = f"steps=5 eval_every=2 batch_size=4 {SGD}"
GANINS = "schedule=annealed weight_decay=0 model.bottleneck=0"
PLAIN_DANN = f"algorithm=dann {GANINS} algorithm.discriminator=null algorithm.ramp_steps=null"
PHOTOS = f"dataset=folder dataset.path=DATA/photos dataset.size=32 {BRIEF}"
BACKBONE = f"{PHOTOS} model=timm model.name=resnet10t model.weights=DATA/random.safetensors lr=1e-4"


def cases(forms):
    """Each case's keys. `forms` pairs every algorithm with each setting that it serves."""
    found = [
        f"dataset=blobs algorithm={name} setting={setting} model.dropout=0.1 "
        + SHORT_SCHEDULES.get(name, "")
        for name, setting in forms
    ]
    found += [
        f"dataset=blobs {keys}"
        for keys in (
            *("algorithm=dann draw=1", "algorithm=erm trial=1 draw=2 sources=[a,c] target=b"),
            *("algorithm=swad algorithm.base=coral", f"algorithm=arm algorithm.dense=false {SGD}"),
            *("optimizer=adamw weight_decay=0.1 schedule=cosine warmup=0.3", "model=linear"),
            *("optimizer=nesterov schedule=linear clip=0.1", "optimizer=sgd lr_decay=0.1"),
            *("model=small_cnn algorithm=mldg", "label_shift=3"),
            *("model=small_cnn algorithm=mixstyle", "algorithm=sam algorithm.base=fish"),
            *(
                f"setting=adaptation {keys}"
                for keys in (
                    "algorithm=dann algorithm.encoder_loss=confusion",
                    "algorithm=mmd algorithm.kernel=linear transductive=true",
                    "algorithm=importance_weighting algorithm.mode=resample",
                    "algorithm=prior_correction algorithm.method=bbse",
                    f"algorithm=cyclegan {SHORT_SCHEDULES['cyclegan']} algorithm.semantic=true "
                    "algorithm.translate=target algorithm.identity_weight=1",
                )
            ),
            "setting=semi_supervised algorithm=source_and_target transductive=true shots=2",
        )
    ]
    found += [
        f"dataset={toy} dataset.shift={shift} dataset.examples=200 algorithm=coral {BRIEF}"
        for toy in ("two_moons", "selection_bias")
        for shift in ("covariate", "prior", "concept")
    ]
    found += [
        f"dataset={keys} {BRIEF}"
        for keys in (
            *("colored_mnist_mini", "rotated_mnist_mini", "blended_digits_mini algorithm=mcc"),
            *("colored_mnist", "rotated_mnist", "mnist_to_usps algorithm=adda"),
            "mnist_to_usps algorithm=adda algorithm.adapt_weight_decay=null",
            *(f"{pair} algorithm=dann" for pair in PAIRS),
            *(f"{pair} {PLAIN_DANN}" for pair in ("mnist_to_usps", "usps_to_mnist")),
            f"mnist_to_usps algorithm=adda {GANINS} model.dropout=0.5 algorithm.aligns=features",
            *("amazon_reviews algorithm=dann", "misleading_source dataset.examples=200"),
            *(f"toy_{toy} dataset.examples=20 algorithm=coral" for toy in ("faces", "satellite")),
            "molpcba algorithm=groupdro model.width=8 model.depth=2",
            "table dataset.path=DATA/molecules.csv dataset.smiles_column=smiles model.width=8",
            "features dataset.path=DATA/vectors",
            "features dataset.path=DATA/vectors dataset.unit_length=true",
        )
    ]
    found += [f"{PHOTOS} model=small_cnn dataset.augment={how}" for how in ("published", "none")]
    found += [
        f"{BACKBONE} {keys}"
        for keys in (
            *("model.dropout=0.1", "model.frozen=true", "algorithm=miro"),
            "model.frozen=true setting=adaptation algorithm=mcc",
            *("setting=adaptation algorithm=dann", "setting=adaptation algorithm=adda"),
        )
    ]
    for name in WILDS:
        is_text = name in ("civilcomments", "amazon")
        model = "model.name=DATA/encoder" if is_text else "model=small_cnn dataset.size=16"
        algorithm = "groupdro" if name in ("iwildcam", "amazon") else "erm"
        found.append(f"dataset={name} algorithm={algorithm} {model} {BRIEF}")
    # GlobalWheat has no case: rounding would decide which of a detector's tied regions it keeps.
    found += [
        f"dataset=py150 algorithm={name} model.name=DATA/decoder dataset.vocabulary=20 {BRIEF}"
        for name in ("irm", "coral")
    ]
    return [keys.strip() for keys in found]


def write_data(root):
    """Everything that the cases read."""
    layouts.write_pairs(root)
    reviews.write_reviews(root)
    molecules.molpcba(root)
    molecules.generated(200)[0].to_csv(root / "molecules.csv", index=False)
    layouts.write_vectors(root / "vectors")
    layouts.write_random_weights(root / "random.safetensors")
    for name in WILDS:
        getattr(wilds, name)(root)
    wilds.tiny_encoder(root / "encoder")
    wilds.py150(root)
    wilds.tiny_language_model(root / "decoder")
    random = np.random.RandomState(0)
    for domain, label, number in np.ndindex(3, 2, 10):
        path = root / "photos" / "abc"[domain] / ("cat", "dog")[label] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = random.randint(100, size=(24, 20, 3)) + np.roll((150, 0, 0), label)
        Image.fromarray(pixels.astype(np.uint8)).save(path)
    return root
