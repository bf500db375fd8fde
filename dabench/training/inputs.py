"""A run's data, split by role."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from dabench.config.schema import LabelCount
from dabench.data import splits, structures
from dabench.data.structures import Structure
from dabench.errors import UserError
from dabench.records.job import Job
from dabench.training import missing_labels
from dabench.training.augmenting import Augmentations
from dabench.training.datasets import DeviceDomain, load_domain, prepare_dataset
from dabench.training.runtime import RuntimeConfig
from dabench.training.scoring import Scorer
from dabench.training.unlabelled_pool import pool_parts

AHEAD = 4
"""How many batches are read from disk while a GPU works on the one before them."""
_BLIND = ("generalization", "test_time")


@dataclass(eq=False)
class Split:
    """Some `rows` of a domain. Its methods take positions among those rows."""

    loaded: DeviceDomain
    rows: np.ndarray
    is_labelled: bool = True
    """Whether its labels are all there to be read."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def device_rows(self) -> Tensor:
        """`rows`, on the training device."""
        return structures.to_device(self.rows, self.loaded.device)

    @cached_property
    def shown_order(self) -> Tensor:
        """The order in which an algorithm sees a target's examples; a file's may be by class."""
        order = np.arange(len(self))
        if np.mean(np.diff(self.rows, prepend=-1) > 0) > 0.9:  # Other splits are shuffled already.
            order = np.random.RandomState(0).permutation(order)
        return torch.from_numpy(order).to(self.loaded.device)

    @property
    def streams(self) -> bool:
        """Whether its inputs are read batch by batch."""
        return self.loaded.x is None

    def read(self, positions: np.ndarray) -> Structure:
        """Stored inputs, on the host."""
        return structures.to_device(
            structures.take(self.loaded.domain.x, self.rows[positions]), "cpu"
        )

    def inputs(self, positions: Tensor) -> Structure:
        """Stored inputs, on the device."""
        if self.streams:
            return structures.to_device(self.read(positions.cpu().numpy()), self.loaded.device)
        return structures.take(self.loaded.x, self.device_rows[positions])

    def labels(self, positions: Tensor) -> Structure:
        """Labels, on the device."""
        return structures.take(self.loaded.y, self.device_rows[positions])


class RunData:
    """`sources` and `targets` hold each domain's splits, by the domain's name and the split's."""

    def __init__(self, job: Job, runtime: RuntimeConfig, device: torch.device) -> None:
        self.job, self.device, self.config = job, device, job.drawn_config()
        self.prepared = prepare_dataset(self.config, runtime, device)
        self._importer = runtime.importer
        algorithm = self.config.algorithm.entry
        self.missing_labels: dict[str, LabelCount] = {}
        scored = [*job.held_out, *self.config.data.entry.beside]
        self.targets = {name: self.parts(name, as_target=True) for name in scored}
        self.sources = (
            self.targets
            if algorithm.trains_on == "target"
            else {name: self.parts(name, as_target=False) for name in job.sources}
        )
        train = [parts["train"] for parts in self.sources.values()]
        fitted = self.prepared.dataset.fit([(split.loaded.domain, split.rows) for split in train])
        self.dataset = self.prepared.dataset.with_fitted(fitted, device)
        self.augment: Callable[..., Structure] = partial(self.dataset.transform, train=True)
        """From a stored batch to a training batch. Acceleration may compile it."""
        # On a CPU, reading ahead would only take cores from the work itself.
        self.ahead = 0 if device.type == "cpu" or self.dataset.reads_at_random else AHEAD
        self.target = self.targets[job.held_out[0]]
        self.adapts = self.config.data.setting not in _BLIND
        """Whether anything may read the target's inputs before they are predicted."""
        self.is_source_free = self.config.data.setting == "source_free"
        self.unlabelled = self.target["train"] if self.adapts and algorithm.unlabelled else None
        self.scorer = Scorer(self.dataset.task, self.config.data, self.sources, self.targets)

    def parts(self, name: str, as_target: bool) -> dict[str, Split]:
        """A domain's splits, in the role of a target or of a source."""
        trial, dataset, config = self.job.trial, self.prepared.dataset, self.config.data
        loaded = load_domain(dataset, name, trial * dataset.varies_by_trial, self.device)
        seed = splits.split_seed(trial, [*config.domains, name].index(name))
        if as_target and loaded.pool and config.setting not in _BLIND:
            parts = pool_parts(len(loaded.pool.domain), seed, self.config)
            test = Split(loaded, np.asarray(loaded.domain.official["test"]))
            return {"test": test} | {k: Split(loaded.pool, v, False) for k, v in parts.items()}
        if found := missing_labels.label_count(loaded.domain):
            self.missing_labels[name] = found
            if as_target:
                parts = missing_labels.target_parts(name, loaded.domain, found, self.config)
                return {k: Split(loaded, v, k in ("test", "shots")) for k, v in parts.items()}
        trains = not as_target or (config.setting not in _BLIND and name in config.domains)
        if trains and not splits.can_train(loaded.domain):
            message = f"domain {name} of {config.label} is for testing only"
            if as_target:
                message += f", and setting={config.setting} trains on the target's inputs; "
                message += "choose a target that has training data, or setting=generalization"
            raise UserError(message)
        if as_target:
            parts = splits.target_parts(loaded.domain, seed, dataset.holdout_fraction, config)
        else:
            parts = splits.source_parts(loaded.domain, seed, dataset.holdout_fraction)
            if config.whole_sources:
                parts["train"] = np.concatenate([parts["train"], parts["val"]])
        for part in (part for part, rows in parts.items() if not len(rows)):
            size = f"{found.labelled} labelled" if found else len(loaded.domain)
            raise UserError(f"domain {name} has {size} examples, too few for a {part} split")
        return {part: Split(loaded, rows) for part, rows in parts.items()}

    def example(self) -> Structure:
        """A batch of one input, as a model receives it, on the host."""
        split = next(iter(self.sources.values()))["train"]
        if self.is_source_free and self.unlabelled:  # An algorithm keeps its example throughout.
            split = self.unlabelled
        first = torch.zeros(1, dtype=torch.int64, device=self.device)
        return structures.to_device(self.dataset.transform(split.inputs(first), train=False), "cpu")

    @cached_property
    def augmentations(self) -> Augmentations:
        """Those that the config names, tried on a few source examples. Only training needs them."""
        split = next(iter(self.sources.values()))["train"]
        few = torch.arange(min(len(split), 16), device=self.device)
        augmentations = Augmentations(self.config, self.dataset, self._importer)
        augmentations.check(lambda: split.inputs(few), self.device)
        return augmentations

    def groups(self) -> np.ndarray | None:
        """Where batches are drawn by group: each training example's, numbered without gaps."""
        if not self.config.optimization.groups:
            return None
        split = next(iter(self.sources.values()))["train"]
        if len(self.sources) > 1 or split.loaded.domain.groups is None:
            raise UserError(
                "groups needs one source domain whose examples have groups, as in WILDS"
            )
        return np.unique(split.loaded.domain.groups[split.rows], return_inverse=True)[1]

    def sizes(self) -> dict[str, dict[str, dict[str, int]]]:
        """The size of each split, by role and domain; and the counts of any `missing_labels`."""
        counts = {name: asdict(count) for name, count in self.missing_labels.items()}
        return {
            role: {name: {part: len(s) for part, s in parts.items()} for name, parts in by.items()}
            for role, by in (("sources", self.sources), ("targets", self.targets))
        } | ({"missing_labels": counts} if counts else {})
