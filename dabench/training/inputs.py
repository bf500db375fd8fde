"""A run's data: its dataset, loaded once for each process, and split by role."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import torch
from torch import Tensor

from dabench.config.options import RuntimeConfig
from dabench.config.recipe import Job, Recipe, arguments
from dabench.config.resolve import entries_of
from dabench.data import splits
from dabench.data.base import Dataset, DatasetContext, Domain
from dabench.data.tasks import Classification
from dabench.errors import UserError
from dabench.files import digest, fingerprint
from dabench.training.building import construct
from dabench.training.frozen import FrozenFeatures, shaping_values

AHEAD = 4
"""How many batches are read from disk while a GPU works on the one before them."""


@dataclass(eq=False)
class DeviceDomain:
    """A domain with its labels, and its inputs if they are an array, on the training device."""

    domain: Domain
    device: torch.device

    @cached_property
    def x(self) -> Tensor | None:
        return self.upload(self.domain.x) if isinstance(self.domain.x, np.ndarray) else None

    @cached_property
    def y(self) -> Tensor:
        return self.upload(self.domain.y)

    def upload(self, array: np.ndarray) -> Tensor:
        kinds = {"f": np.float32, "i": np.int64, "b": np.int64}
        array = np.require(array, kinds.get(array.dtype.kind), ["C", "W"])
        return torch.from_numpy(array).to(self.device)


@dataclass(eq=False)
class Split:
    loaded: DeviceDomain
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def device_rows(self) -> Tensor:
        return self.loaded.upload(self.rows)

    @property
    def streams(self) -> bool:
        return self.loaded.x is None

    def read(self, positions: np.ndarray) -> Tensor:
        """Inputs from disk, still on the host."""
        return torch.from_numpy(self.loaded.domain.x[self.rows[positions]])

    def inputs(self, positions: Tensor) -> Tensor:
        if self.loaded.x is None:
            return self.read(positions.cpu().numpy()).to(self.loaded.device)
        return self.loaded.x.index_select(0, self.device_rows[positions])

    def labels(self, positions: Tensor) -> Tensor:
        return self.loaded.y[self.device_rows[positions]]


@dataclass(frozen=True, eq=False)
class Source:
    """A prepared dataset, and what its records say of it."""

    dataset: Dataset
    fingerprint: str
    files: list[str]


_sources: dict[bytes, Source] = {}


def build_dataset(recipe: Recipe, options: RuntimeConfig) -> Dataset:
    values, registry = recipe.values | recipe.paths, options.registry
    entry, model = entries_of(registry, recipe)["dataset"], arguments(values, "model")
    context = DatasetContext(
        entry.name, tuple(recipe.domains), options.data_dir, registry, options.cache_gb, model
    )
    return construct(registry, entry, context, arguments(values, "dataset"))


def source_of(recipe: Recipe, options: RuntimeConfig, device: torch.device) -> Source:
    values = recipe.values | recipe.paths
    own, model = arguments(values, "dataset"), arguments(values, "model")
    frozen = shaping_values(recipe) if model.get("frozen") else None
    backbone = [model.get("name"), model.get("weights"), frozen]
    key = orjson.dumps([recipe.names["dataset"], own, backbone, str(options.data_dir)])
    if key not in _sources:
        dataset = build_dataset(recipe, options)
        files = dataset.files()
        weights = [Path(path) for name, path in recipe.paths.items() if name.startswith("model.")]
        for path in weights:
            if not path.is_file():
                raise UserError(f"there is no weights file {path}")
        mark = fingerprint([*files, *weights]) if files else None
        mark = mark or digest([dataset.fingerprint(), fingerprint(weights)], 16)
        if frozen:
            dataset = FrozenFeatures(dataset, mark, recipe, options.registry, device)
        dataset.prepare()
        _sources[key] = Source(dataset, mark, list(map(str, files and files + weights)))
    return _sources[key]


def forget_data() -> None:
    """For a process that outlives a change to the data."""
    _sources.clear()
    _load.cache_clear()


@lru_cache(maxsize=12)
def _load(dataset: Dataset, name: str, trial: int, device: torch.device) -> DeviceDomain:
    domain = dataset.load(name, trial)
    domain.y = np.asarray(domain.y)
    if isinstance(domain.x, Tensor):
        domain.x = domain.x.numpy()
    where = f"domain {name} of {dataset.context.name}"
    if len(domain.x) != len(domain.y):
        raise UserError(f"{where} has {len(domain.x)} inputs and {len(domain.y)} labels")
    if isinstance(dataset.task, Classification):
        if not np.isin(domain.y, np.arange(dataset.task.outputs)).all():
            raise UserError(f"the labels of {where} must run from 0 to {dataset.task.outputs - 1}")
        domain.y = domain.y.astype(np.int64)
    else:
        domain.y = domain.y.astype(np.float32)
    return DeviceDomain(domain, device)


class RunData:
    """`sources` and `targets` hold each domain's splits, by name."""

    def __init__(self, job: Job, options: RuntimeConfig, device: torch.device) -> None:
        self.job, self.device = job, device
        # On a CPU, reading ahead would only take cores from the work itself.
        self.ahead = 0 if device.type == "cpu" else AHEAD
        self.source = source_of(job.recipe, options, device)
        self.dataset = self.source.dataset
        entries = entries_of(options.registry, job.recipe)
        scored = [*job.held_out, *entries["dataset"].get("beside", [])]
        self.targets = {name: self.parts(name, as_target=True) for name in scored}
        self.sources = (
            self.targets
            if entries["algorithm"].get("trains_on") == "target"
            else {name: self.parts(name, as_target=False) for name in job.sources}
        )
        self.target = self.targets[job.held_out[0]]
        adapts = entries["algorithm"].get("unlabelled") and job.recipe.setting != "generalization"
        self.unlabelled = self.target["train"] if adapts else None

    def parts(self, name: str, as_target: bool) -> dict[str, Split]:
        job, dataset = self.job, self.dataset
        loaded = _load(dataset, name, job.trial * dataset.varies_by_trial, self.device)
        seed = splits.split_seed(job.trial, [*job.recipe.domains, name].index(name))
        trains = not as_target or job.recipe.setting != "generalization"
        if trains and not splits.can_train(loaded.domain):
            raise UserError(f"domain {name} of {job.recipe.dataset} is for testing only")
        if as_target:
            parts = splits.target_parts(
                loaded.domain, seed, dataset.holdout_fraction, job.recipe.values
            )
        else:
            parts = splits.source_parts(loaded.domain, seed, dataset.holdout_fraction)
        for part, rows in parts.items():
            if not len(rows):
                raise UserError(
                    f"domain {name} has {len(loaded.domain.y)} examples, too few for a {part} split"
                )
        return {part: Split(loaded, rows) for part, rows in parts.items()}

    def example(self) -> Tensor:
        """One input, as a model receives it."""
        split = next(iter(self.sources.values()))["train"]
        first = torch.zeros(1, dtype=torch.int64, device=self.device)
        return self.dataset.transform(split.inputs(first), train=False).cpu()

    def groups(self) -> np.ndarray | None:
        """Where batches are drawn by group: each training example's, numbered without gaps."""
        if not self.job.recipe.values["groups"]:
            return None
        split = next(iter(self.sources.values()))["train"]
        if len(self.sources) > 1 or split.loaded.domain.groups is None:
            raise UserError(
                "groups needs one source domain whose examples have groups, as in WILDS"
            )
        return np.unique(split.loaded.domain.groups[split.rows], return_inverse=True)[1]

    def sizes(self) -> dict[str, Any]:
        return {
            role: {name: {part: len(s) for part, s in parts.items()} for name, parts in by.items()}
            for role, by in (("sources", self.sources), ("targets", self.targets))
        }
