"""The WILDS sets that are classification or regression. Their inputs stream from disk."""

import os
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dabench.acquisition import images, wilds
from dabench.data import metrics
from dabench.data.base import Dataset, DatasetContext, Domain, LazyArray, as_batch, raw_images
from dabench.data.decoded import FromFiles
from dabench.data.tasks import Classification, Task
from dabench.files import digest, fingerprint

_TASKS: dict[str, type[Task]] = {
    "iwildcam": metrics.MacroF1,
    "fmow": metrics.WorstRegion,
    "civilcomments": metrics.WorstGroup,
    "amazon": metrics.TenthPercentile,
    "poverty": metrics.WorstPearson,
}


class Subset:
    """A `LazyArray` of some rows of another."""

    def __init__(self, inputs: LazyArray, rows: np.ndarray) -> None:
        self.inputs, self.rows = inputs, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return self.inputs[self.rows[rows]]


class Wilds(Dataset):
    """The source is the official train and validation splits; each other domain only tests."""

    varies_by_trial = False

    def __init__(self, context: DatasetContext, collection: str, size: int) -> None:
        super().__init__(context)
        self.name, self.size = collection, size
        self.collection, self.root = context.locate(collection)
        self.read = cache(partial(self.collection.read, self.root))
        index = self.read()
        classes = None if index["y"].dtype.kind == "f" else int(index["y"].max()) + 1
        self.task = _TASKS.get(collection, Classification)(classes)  # type: ignore[call-arg]
        sizes = index["split"].value_counts()
        self.caveat = self.collection.caveat({split: {"all": n} for split, n in sizes.items()})
        self.inputs = self.open_inputs()

    def open_inputs(self) -> LazyArray:
        """All of the set's inputs, in the index's order."""
        paths = np.array([os.fsencode(self.root / path) for path in self.read()["path"]])
        return FromFiles(paths, partial(wilds.read_input, size=self.size))

    def files(self) -> list[Path]:
        """The index files."""
        return self.collection.members(self.root)

    def prepare(self) -> None:
        """Name any missing input before training starts."""
        used = self.read().dropna(subset="split").get("path", [])
        images.refuse(wilds.absent([str(self.root / path) for path in used]))

    def load(self, domain: str, trial: int) -> Domain:
        """The official splits that make up a domain."""
        index = self.read(**self.fold(trial))
        in_distribution = "id_test" if (index["split"] == "id_test").any() else "id_val"
        source, target = self.context.domains
        parts = {source: {"train": "train", "val": "val"}, target: {"test": "test"}}
        own = parts.get(domain, {"test": in_distribution})
        rows = np.flatnonzero(index["split"].isin(own.values()))
        index = index.iloc[rows]
        columns = index.columns.difference(["split", "y", "group", "path"])
        return Domain(
            Subset(self.inputs, rows),
            index["y"].to_numpy(),
            {part: np.flatnonzero(index["split"] == split) for part, split in own.items()},
            np.unique(index["group"], return_inverse=True)[1],
            {name: index[name].to_numpy() for name in columns},
        )

    def from_raw(self, raw: Any) -> np.ndarray:
        """From paths, PIL images or arrays, of any size."""
        resized = [images.resized(image, self.size) for image in raw_images(raw)]
        return np.stack(resized).transpose(0, 3, 1, 2)

    def fold(self, trial: int) -> dict[str, str]:
        """The reader's arguments for a trial."""
        return {}


class RxRx1(Wilds):
    """With its official augmentation."""

    def transform(self, x: Tensor, train: bool) -> Tensor:
        """Quarter turns and flips in training; and each image is standardised by channel."""
        x = x / 255
        if train:  # Three coin flips give the eight symmetries of a square evenly.
            coins = torch.rand(3, len(x), 1, 1, 1, device=x.device) < 0.5
            x = torch.where(coins[0], x.flip(2), x)
            x = torch.where(coins[1], x.flip(3), x)
            x = torch.where(coins[2], x.mT, x)
        deviation, mean = torch.std_mean(x, dim=(2, 3), keepdim=True)
        return (x - mean) / deviation.where(deviation > 0, 1)


class Poverty(Wilds):
    """The official figures average over five folds of countries, so each trial takes the next."""

    varies_by_trial = True

    def fold(self, trial: int) -> dict[str, str]:
        """A to E in turn."""
        return {"fold": "ABCDE"[trial % 5]}

    def from_raw(self, raw: Any) -> Any:
        """Its eight channels are no image, so they are taken as they are."""
        return Dataset.from_raw(self, raw)


class WildsText(Wilds):
    """`size` is the most tokens that a text keeps."""

    def open_inputs(self) -> LazyArray:
        """The texts, under the model's own tokenizer."""
        from dabench.data.text import Texts

        chunks = partial(getattr(wilds, f"{self.name}_texts"), self.root)
        key = digest([self.name, fingerprint(self.files())], 16)
        return Texts(key, chunks, str(self.context.model_name), self.size)

    def from_raw(self, raw: Any) -> np.ndarray:
        """From a list of texts."""
        return self.inputs.tokens(list(as_batch(raw)))  # type: ignore[attr-defined]
