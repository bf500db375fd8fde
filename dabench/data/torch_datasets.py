"""A `torch.utils.data.Dataset` for each domain, passed from Python."""

import hashlib
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image

from dabench.data import structures
from dabench.data.base import Dataset, DatasetContext, Domain, as_bytes
from dabench.data.generators import seeded
from dabench.data.structures import Structure
from dabench.data.tasks import Classification, Regression, Task
from dabench.errors import UserError
from dabench.plugins import live

FIRST_ROW = np.arange(1)
MAX_BYTES_HELD = 2**30
"""A domain with more inputs than this is read batch by batch."""


class Items:
    """The inputs of a user's dataset, as a `LazyArray`."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, rows: np.ndarray) -> Structure:
        return stack([self.dataset[row][0] for row in rows.tolist()])


@dataclass
class Contents:
    """What one pass over a user's datasets found."""

    domains: dict[str, Domain]
    task: Task
    fingerprint: str
    is_random: bool


class TorchDatasets(Dataset):
    """`contents` is the key of what `read` returned, among the objects passed from Python."""

    varies_by_trial = False

    def __init__(self, context: DatasetContext, contents: str) -> None:
        super().__init__(context)
        self.contents: Contents = live.OBJECTS[contents]
        self.task, self.reads_at_random = self.contents.task, self.contents.is_random

    def load(self, domain: str, trial: int) -> Domain:
        """The domain as it was read."""
        return self.contents.domains[domain]

    def from_raw(self, raw: Any) -> Structure:
        """A batch, or a list of inputs as the user's datasets give them."""
        return stack(raw) if isinstance(raw, list) else raw

    def fingerprint(self) -> str:
        """Of every example, as it came under a fixed seed."""
        return self.contents.fingerprint


def read(datasets: Mapping[str, Any], task: Task | None = None) -> Contents:
    """Reads every example once. Inputs are held, unless they are large or augmented at random."""
    domains, hashed, any_random = {}, hashlib.sha256(), False
    for name, dataset in datasets.items():
        if not isinstance(dataset, torch.utils.data.IterableDataset) and not len(dataset):
            raise UserError(f"domain {name} has no examples")
        inputs: list[Any] = []
        labels, size = [], 0
        with seeded(0):
            before = _generator_states()
            for x, y in _examples(name, dataset):
                stored = as_bytes(x)
                hashed.update(stored + as_bytes(y))
                labels.append(y)
                size += len(stored)
                if size <= MAX_BYTES_HELD or not _has_rows(dataset):
                    inputs.append(x)
            is_random = _has_rows(dataset) and (
                _generator_states() != before
                or as_bytes(_example(name, dataset[0])[0]) != as_bytes(inputs[0])
            )
        is_lazy = is_random or len(inputs) < len(labels)
        domains[name] = Domain(Items(dataset) if is_lazy else stack(inputs), stack(labels))
        any_random |= is_random
        hashed.update(f"{name}{len(labels)}".encode())
    task = task or _task(domains, {name: _class_names(one) for name, one in datasets.items()})
    hashed.update(live.behaviour_hash(task).encode())
    return Contents(domains, task, hashed.hexdigest()[:16], any_random)


def stack(examples: list[Any]) -> Structure:
    """One structure for many examples. A field whose shape varies becomes a list."""

    def join(*values: Any) -> Any:
        is_array = all(isinstance(value, np.ndarray) for value in values)
        return (
            np.stack(values) if is_array and len({v.shape for v in values}) == 1 else list(values)
        )

    return structures.map_fields(join, *map(_as_arrays, examples))


def _examples(name: str, dataset: Any) -> Iterator[tuple[Any, Any]]:
    items = map(dataset.__getitem__, range(len(dataset))) if _has_rows(dataset) else iter(dataset)
    return (_example(name, item) for item in items)


def _example(name: str, item: Any) -> tuple[Any, Any]:
    if not isinstance(item, tuple | list) or len(item) < 2:
        raise UserError(f"the examples of domain {name} must be pairs of an input and a label")
    return _as_arrays(item[0]), _as_arrays(item[1])


def _has_rows(dataset: Any) -> bool:
    return not isinstance(dataset, torch.utils.data.IterableDataset)


def _as_arrays(example: Any) -> Any:
    def convert(value: Any) -> Any:
        if isinstance(value, Image.Image):  # Channels first, as models take them.
            pixels = np.asarray(value if value.mode == "L" else value.convert("RGB"))
            return np.atleast_3d(pixels).transpose(2, 0, 1)
        is_plain = isinstance(value, np.generic | int | float | str | list)
        return np.asarray(value) if is_plain else structures.to_numpy(value)

    return structures.map_fields(convert, example)


def _generator_states() -> list[bytes]:
    states = [torch.get_rng_state().numpy(), *np.random.get_state()[1:3], random.getstate()[1]]  # type: ignore[index]
    return [np.asarray(state).tobytes() for state in states]


def _class_names(dataset: Any) -> list[str] | None:
    """As torchvision's datasets give them, through any `Subset`."""
    if isinstance(dataset, torch.utils.data.Subset):
        return _class_names(dataset.dataset)
    return (
        list(map(str, dataset.classes)) if getattr(dataset, "classes", None) is not None else None
    )


def _task(domains: dict[str, Domain], names: dict[str, list[str] | None]) -> Task:
    """Also numbers the classes alike in every domain, since one may lack a class."""
    labels = [domain.y for domain in domains.values()]
    if not all(isinstance(y, np.ndarray) and y.size == len(y) for y in labels):
        raise UserError("labels that are not one value for each example need a `dataset.task`")
    for domain in domains.values():
        domain.y = domain.y.ravel()
    kinds = {y.dtype.kind for y in labels}
    if "f" in kinds:
        if all(np.array_equal(y, y.round()) for y in labels):
            raise UserError(
                "the labels are whole floats; make them integers, or give a `dataset.task`"
            )
        return Regression()
    if kinds != {"U"} and (lowest := min(domain.y.min() for domain in domains.values())) < 0:
        raise UserError(f"classes are numbered from 0, and there is a label {lowest}")
    listed = list(filter(None, names.values()))
    if kinds != {"U"} and (len(listed) < len(names) or all(one == listed[0] for one in listed)):
        if any(one != listed[0] for one in listed):
            raise UserError("the domains' `classes` differ, and some domain has none")
        return Classification(listed[0] if listed else 1 + int(max(y.max() for y in labels)))
    named = {k: d.y if kinds == {"U"} else np.array(names[k])[d.y] for k, d in domains.items()}
    classes = np.unique(np.concatenate(list(named.values())))
    for name, domain in domains.items():
        domain.y = classes.searchsorted(named[name])
    return Classification(classes.tolist())
