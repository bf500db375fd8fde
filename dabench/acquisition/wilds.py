"""The official on-disk layouts and splits of WILDS (Koh et al. 2021).

Each reader gives a row for each example: its `split`, its label `y`, its training `group`, the
`path` of its input if that is a file, and any column that its metric reads.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from dabench.acquisition import images
from dabench.acquisition.base import Census, Collection, Transfer, nearby
from dabench.errors import UserError

IDENTITIES = ["male", "female", "LGBTQ", "christian", "muslim", "other_religions", "black", "white"]
# Each of PovertyMap's folds tests on one block of countries, and validates on the next.
COUNTRY_BLOCKS = [
    ["angola", "cote_d_ivoire", "ethiopia", "mali", "rwanda"],
    ["benin", "burkina_faso", "guinea", "sierra_leone", "tanzania"],
    ["cameroon", "ghana", "malawi", "zimbabwe"],
    ["democratic_republic_of_congo", "mozambique", "nigeria", "togo", "uganda"],
    ["kenya", "lesotho", "senegal", "zambia"],
]
CHUNK = 20_000


class Wilds(Collection):
    """A WILDS set in its official layout. The entry names its `index` files and their `reader`."""

    def locate(self, data_dir: Path) -> Path | None:
        """The first folder with one of its names that has the index files."""
        return next(filter(self._is_root, self.homes(data_dir)), None)

    def members(self, root: Path) -> list[Path]:
        """The index files, which stand for the whole in its fingerprint."""
        return [root / name for name in self.facts["index"]]

    def _is_root(self, folder: Path) -> bool:
        return all(path.is_file() for path in self.members(folder))

    def arrange(self, found: list[Path], into: Path, transfer: Transfer) -> None:
        """Take the official folder as it is."""
        root = next(filter(self._is_root, nearby(found, 2)), None)
        if not root:
            raise UserError(f"found no {' and '.join(self.facts['index'])} in what was given")
        for path in list(root.iterdir()):
            transfer(path, into / path.name)

    def read(self, root: Path, **arguments: str) -> pd.DataFrame:
        """The index: a row for each example, with its `split`, `y` and `group`."""
        try:
            return self.load(self.facts["reader"])(root, **arguments)
        except (KeyError, ValueError) as error:
            raise UserError(f"{root} is not laid out as {self.folder} is: {error}") from error

    def census(self, root: Path, thorough: bool = False) -> Census:
        """The examples by split and class; `thorough` also reads every input."""
        index = self.read(root).dropna(subset="split")
        labels = index["y"].astype(str) if index["y"].dtype.kind != "f" else "all"
        by_split = index.assign(label=labels).groupby("split")["label"]
        counts = {str(split): own.value_counts().sort_index().to_dict() for split, own in by_split}
        if "path" not in index:
            return Census(counts)  # type: ignore[arg-type]
        paths = [os.path.join(root, path) for path in index["path"]]  # noqa: PTH118
        if not thorough:
            images.refuse(absent(paths))
        return Census(counts, [], images.unreadable(paths, read_input) if thorough else [])  # type: ignore[arg-type]


def absent(paths: list[str]) -> list[str]:
    """A line for each of these files that does not exist."""
    return [f"{path} is missing" for path in paths if not os.path.isfile(path)]  # noqa: PTH113


def read_input(path: str, size: int = 32) -> np.ndarray:
    """Channels × rows × columns."""
    if not path.endswith(".npz"):
        return images.resized(images.decode(path), size).transpose(2, 0, 1)
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return arrays["x"].astype(np.float32)
    except Exception as error:  # NumPy raises a different type for each fault.
        raise UserError(f"{path} cannot be read: {error}") from error


def iwildcam(root: Path) -> pd.DataFrame:
    """The index, with cameras as groups."""
    table = pd.read_csv(root / "metadata.csv")
    table = table.assign(group=table["location_remapped"], path="train/" + table["filename"])
    return table[["split", "y", "group", "path"]]


def camelyon17(root: Path) -> pd.DataFrame:
    """The index, with hospitals as groups."""
    table = pd.read_csv(root / "metadata.csv", dtype=str)
    hospital = table["center"].astype(int)
    split = hospital.map({1: "val", 2: "test"}).fillna(
        table["split"].map({"0": "train", "1": "id_val"})
    )
    slide = "patient_" + table["patient"] + "_node_" + table["node"]
    patch = "patch_" + slide + "_x_" + table["x_coord"] + "_y_" + table["y_coord"] + ".png"
    path = "patches/" + slide + "/" + patch
    return pd.DataFrame(
        {"split": split, "y": table["tumor"].astype(int), "group": hospital, "path": path}
    )


def rxrx1(root: Path) -> pd.DataFrame:
    """The index, with experiments as groups."""
    table = pd.read_csv(root / "metadata.csv", dtype=str)
    split = table["dataset"].mask((table["dataset"] == "train") & (table["site"] == "2"), "id_test")
    plate = "images/" + table["experiment"] + "/Plate" + table["plate"]
    path = plate + "/" + table["well"] + "_s" + table["site"] + ".png"
    y = table["sirna_id"].astype(int)
    return pd.DataFrame({"split": split, "y": y, "group": table["experiment"], "path": path})


def fmow(root: Path) -> pd.DataFrame:
    """The index, with years as groups, and each example's region."""
    table = pd.read_csv(
        root / "rgb_metadata.csv", usecols=["split", "timestamp", "category", "country_code"]
    )
    countries = pd.read_csv(root / "country_code_mapping.csv")
    regions = dict(zip(countries["alpha-3"], countries["region"], strict=True))
    year = pd.to_datetime(table["timestamp"], format="ISO8601", utc=True).dt.year
    era = pd.cut(year, [0, 2012, 2015, 9999], labels=["early", "middle", "late"]).astype(str)
    splits = {"early train": "train", "early val": "id_val", "early test": "id_test"}
    splits |= {"middle val": "val", "late test": "test"}
    index = pd.DataFrame(
        {
            "split": (era + " " + table["split"]).map(splits),
            "y": np.unique(table["category"], return_inverse=True)[1],
            "group": year,
            "region": [str(regions.get(code, "Other")) for code in table["country_code"]],
            "path": "images/rgb_img_" + table.index.astype(str) + ".png",
        }
    )
    return index[table["split"] != "seq"]


def poverty(root: Path, fold: str = "A") -> pd.DataFrame:
    """The index of one fold, with countries as groups."""
    table = pd.read_csv(root / "dhs_metadata.csv")
    block = "ABCDE".index(fold)
    split = np.full(len(table), "train", object)
    split[table["country"].isin(COUNTRY_BLOCKS[block])] = "test"
    split[table["country"].isin(COUNTRY_BLOCKS[(block + 1) % 5])] = "val"
    rows = np.random.default_rng(ord(fold) + 541_433).permutation(np.flatnonzero(split == "train"))
    split[rows[:1000]], split[rows[1000:2000]] = "id_val", "id_test"
    path = "images/landsat_poverty_img_" + table.index.astype(str) + ".npz"
    columns = {"y": table["wealthpooled"], "group": table["country"], "urban": table["urban"]}
    return pd.DataFrame({"split": split, **columns, "path": path})


def civilcomments(root: Path) -> pd.DataFrame:
    """The index, with a column for each identity."""
    table = pd.read_csv(
        root / "all_data_with_identities.csv", usecols=["split", "toxicity", *IDENTITIES]
    )
    index = (table[IDENTITIES] >= 0.5).assign(
        split=table["split"], y=(table["toxicity"] >= 0.5) * 1
    )
    return index.assign(group=index["black"] + 2 * index["y"])


def civilcomments_texts(root: Path) -> Iterator[list[str]]:
    """The comments, in chunks and in the index's order."""
    for chunk in _chunks(root / "all_data_with_identities.csv", ["comment_text"]):
        yield chunk["comment_text"].tolist()


def amazon(root: Path) -> pd.DataFrame:
    """The index, with users as groups."""
    index = pd.concat(_reviews(root, ["reviewerID", "overall"]), ignore_index=True)
    names = dict(enumerate(["train", "val", "id_val", "test", "id_test"]))
    user = index["reviewerID"]
    y = index["overall"].astype(float).astype(int) - 1
    return pd.DataFrame({"split": index["split"].map(names), "y": y, "group": user, "user": user})


def amazon_texts(root: Path) -> Iterator[list[str]]:
    """The reviews, in chunks and in the index's order."""
    return (chunk["reviewText"].tolist() for chunk in _reviews(root, ["reviewText"]))


def _reviews(root: Path, columns: list[str]) -> Iterator[pd.DataFrame]:
    """The official split uses a small part of a file of many gigabytes."""
    splits = pd.read_csv(root / "splits" / "user.csv", usecols=["split"])["split"]
    for chunk in _chunks(root / "reviews.csv", columns):
        own = chunk.assign(split=splits.loc[chunk.index])
        yield own[own["split"].between(0, 4)]


def _chunks(path: Path, columns: list[str]) -> Iterator[pd.DataFrame]:
    """As text, so that a comment that reads `NA` stays one."""
    with pd.read_csv(
        path, usecols=columns, dtype=str, keep_default_na=False, chunksize=CHUNK
    ) as chunks:
        yield from chunks
