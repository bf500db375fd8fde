"""Small copies of the WILDS sets in their real layouts, each with a signal planted in it."""

import csv

import numpy as np
import pandas as pd

from dabench.acquisition.wilds import COUNTRY_BLOCKS, IDENTITIES
from helpers.layouts import write_image

SIZE = 240
COLOURS = [(200, 30, 30), (30, 30, 200)]


def _folder(data_dir, name):
    root = data_dir / name
    root.mkdir(parents=True)
    (root / f"RELEASE_{name.rpartition('_')[2]}.txt").touch()
    return root, np.random.RandomState(0), np.arange(SIZE) % 2


def _images(root, paths, y):
    for path, label in zip(paths, y, strict=True):
        write_image(root / path, COLOURS[label])


def iwildcam(data_dir):
    root, random, y = _folder(data_dir, "iwildcam_v2.0")
    split = random.choice(["train", "train", "val", "test", "id_val", "id_test"], SIZE)
    table = pd.DataFrame(
        {"split": split, "y": y, "location_remapped": random.randint(6, size=SIZE)}
    )
    table = table.assign(sequence_remapped=range(SIZE), datetime="2013-01-01 01:02:03.000")
    table["filename"] = [f"{n}.jpg" for n in range(SIZE)]
    table.to_csv(root / "metadata.csv")
    _images(root / "train", table["filename"], y)


def camelyon17(data_dir):
    root, random, y = _folder(data_dir, "camelyon17_v1.0")
    centre = random.randint(5, size=SIZE)
    table = pd.DataFrame(
        {
            "patient": [f"{20 * c:03}" for c in centre],
            "node": 1,
            "x_coord": range(SIZE),
            "y_coord": 7,
        }
    )
    table.assign(
        tumor=y, slide=10 * centre, center=centre, split=random.choice([0, 0, 1], SIZE)
    ).to_csv(root / "metadata.csv")
    _images(
        root,
        [
            f"patches/patient_{p}_node_1/patch_patient_{p}_node_1_x_{x}_y_7.png"
            for x, p in enumerate(table["patient"])
        ],
        y,
    )


def rxrx1(data_dir):
    root, random, y = _folder(data_dir, "rxrx1_v1.0")
    experiment = random.randint(8, size=SIZE)
    table = pd.DataFrame(
        {"cell_type": "RPE", "experiment": [f"RPE-{n:02}" for n in experiment], "plate": 1}
    )
    table = table.assign(
        well=[f"B{n}" for n in range(SIZE)], site=random.randint(1, 3, SIZE), sirna_id=y
    )
    table.assign(dataset=np.array(["val", "test", *["train"] * 6])[experiment]).to_csv(
        root / "metadata.csv"
    )
    for row in table.itertuples():  # Standardising removes colour, so the signal is a shape.
        path = write_image(root / f"images/{row.experiment}/Plate1/{row.well}_s{row.site}.png")
        if row.sirna_id:
            from PIL import Image

            Image.radial_gradient("L").resize((16, 16)).convert("RGB").save(path)


def fmow(data_dir):
    root, random, y = _folder(data_dir, "fmow_v1.1")
    years = random.choice([2003, 2009, 2012, 2012, 2013, 2015, 2016, 2017], SIZE)
    stamps = [f"{year}-12-31T23:59:59{'.5' * (n % 3 == 0)}Z" for n, year in enumerate(years)]
    table = pd.DataFrame(
        {"timestamp": stamps, "category": np.array(["airport", "airport_hangar"])[y]}
    )
    table["split"] = random.choice(["train", "train", "val", "test", "seq"], SIZE)
    table.assign(country_code=random.choice(["USA", "KEN", "XXX"], SIZE)).to_csv(
        root / "rgb_metadata.csv"
    )
    pd.DataFrame({"alpha-3": ["USA", "KEN"], "region": ["Americas", "Africa"]}).to_csv(
        root / "country_code_mapping.csv"
    )
    _images(root, [f"images/rgb_img_{n}.png" for n in range(SIZE)], y)


def poverty(data_dir):
    root, random, _ = _folder(data_dir, "poverty_v1.1")
    size = 4200  # The official split sets 2,000 examples aside before any train.
    wealth, countries = random.randn(size), np.concatenate(COUNTRY_BLOCKS)
    table = pd.DataFrame({"wealthpooled": wealth, "country": random.choice(countries, size)})
    table.assign(urban=random.rand(size) < 0.4).to_csv(root / "dhs_metadata.csv")
    (root / "images").mkdir()
    for number, value in enumerate(wealth):
        np.savez(root / f"images/landsat_poverty_img_{number}.npz", x=value + random.randn(8, 8, 8))


def civilcomments(data_dir):
    root, random, y = _folder(data_dir, "civilcomments_v1.0")
    others = [
        "identity_any",
        "severe_toxicity",
        "obscene",
        "threat",
        "insult",
        "identity_attack",
        "sexual_explicit",
    ]
    table = pd.DataFrame(random.randint(3, size=(SIZE, 15)) / 2, columns=IDENTITIES + others)
    table["comment_text"] = [
        f'it is,\n"{("good", "bad")[label]}"' + " so" * (n % 3) for n, label in enumerate(y)
    ]
    table.assign(toxicity=y / 2, split=random.choice(["train", "val", "test"], SIZE)).to_csv(
        root / "all_data_with_identities.csv"
    )


def amazon(data_dir):
    root, random, y = _folder(data_dir, "amazon_v2.1")
    table = pd.DataFrame(
        {"reviewerID": [f"U{n}" for n in random.randint(7, size=SIZE)], "asin": "B1"}
    )
    table = table.assign(
        reviewText=np.array(["it is bad", "so good"])[y], overall=1.0 + 4 * y, verified=True
    )
    table.assign(category="Books", reviewYear=2015).to_csv(
        root / "reviews.csv", index=False, quoting=csv.QUOTE_NONNUMERIC
    )
    (root / "splits").mkdir()
    pd.DataFrame({"split": random.choice([-1, 0, 0, 1, 2, 3, 4], SIZE)}).to_csv(
        root / "splits/user.csv", index=False
    )


def tiny_encoder(folder):
    import torch
    import transformers

    transformers.logging.disable_progress_bar()
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "it", "is", "so", "good", "bad"]
    transformers.DistilBertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(
        folder
    )
    torch.manual_seed(0)
    config = transformers.DistilBertConfig(
        vocab_size=len(words), dim=16, hidden_dim=16, n_layers=1, n_heads=2
    )
    transformers.DistilBertModel(config).save_pretrained(folder)
