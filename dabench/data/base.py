"""The interface of a dataset."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from dabench.acquisition.base import collection
from dabench.acquisition.install import require
from dabench.config.registry import Registry
from dabench.data.tasks import Task
from dabench.files import fingerprint


class LazyArray(Protocol):
    """Inputs that stay on disk, and are read a batch at a time."""

    def __len__(self) -> int: ...
    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


@dataclass
class Domain:
    """All of one domain's examples. An array of inputs is kept whole on the training device."""

    x: np.ndarray | LazyArray
    y: np.ndarray
    official: dict[str, np.ndarray] = field(default_factory=dict)
    """The rows of any of `train`, `val` and `test` that the data's makers fixed."""
    groups: np.ndarray | None = None
    """A finer domain for each example, numbered from 0, such as its camera."""
    meta: dict[str, np.ndarray] = field(default_factory=dict)
    """Columns that the task's metric reads."""


@dataclass(frozen=True)
class DatasetContext:
    """What a dataset is told, besides its own arguments."""

    name: str
    domains: tuple[str, ...]
    data_dir: Path
    registry: Registry = field(default_factory=Registry)
    cache_gb: float = 20.0
    model: dict[str, Any] = field(default_factory=dict)
    """The model's arguments, for inputs that depend on it, as tokens do."""

    def locate(self, name: str) -> tuple[Any, Path]:
        """One of the collections under `configs/data/`, and its folder."""
        found = collection(self.registry, name)
        return found, require(found, self.data_dir)


class Dataset:
    """Set `task` and write `load`; the rest is optional."""

    task: Task
    holdout_fraction = 0.2
    varies_by_trial = True
    """Whether `load` reads `trial`. If not, trials share one copy of each domain."""

    caveat: str | None = None
    """What tables must say of this copy of the data."""

    def __init__(self, context: DatasetContext) -> None:
        self.context = context

    def load(self, domain: str, trial: int) -> Domain:
        """Anything random must follow from `trial`, so that all algorithms see the same data."""
        raise NotImplementedError

    def files(self) -> list[Path]:
        """The files, and folders of images, that the data is read from."""
        return []

    def names(self, domain: str) -> np.ndarray | None:
        """Each example's file, for exported predictions."""
        return None

    def prepare(self) -> None:
        """Fetch, check and cache, once, before any run starts."""

    def transform(self, x: Tensor, train: bool) -> Tensor:
        """From a stored batch to the model's input, on the training device."""
        return x / 255 if x.dtype == torch.uint8 else x

    def fingerprint(self) -> str:
        if files := self.files():
            return fingerprint(files)
        contents = hashlib.sha256()
        for name in self.context.domains:
            domain = self.load(name, 0)
            contents.update(np.asarray(domain.y).tobytes())
            for start in range(0, len(domain.y), 1024):
                rows = np.arange(start, min(start + 1024, len(domain.y)))
                contents.update(np.asarray(domain.x[rows]).tobytes())
        return contents.hexdigest()[:16]
