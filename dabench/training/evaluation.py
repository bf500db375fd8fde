"""Deterministic passes over splits, and the measurements that rules declare."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dabench.algorithms.base import Algorithm
from dabench.config.registry import Registry
from dabench.data.batch import Labelled, Part
from dabench.models.folding import folded
from dabench.training.inputs import RunData, Split

Function = Callable[[Tensor], Tensor]


class Diverged(Exception):
    """A loss or a prediction is no longer finite."""


class Evaluator:
    """Also the `DataView` that algorithms and label-free measures read."""

    def __init__(self, algorithm: Algorithm, data: RunData, registry: Registry) -> None:
        self._algorithm, self._data, self._registry = algorithm, data, registry
        self._batch = algorithm.eval_batch or algorithm.featurizer.batch_for(data.device)
        self._memo: dict[tuple[Function, Split], Tensor] = {}

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Evaluation leaves the training generators alone, whatever a user's entry draws in it."""
        device = self._data.device
        self._algorithm.eval()
        try:
            with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.no_grad():
                yield
        finally:
            self._memo.clear()
            self._algorithm.train()

    def source(self, function: Function, part: Part) -> Labelled:
        splits = [parts[part] for parts in self._data.sources.values()]
        labels = [split.loaded.y[split.device_rows] for split in splits]
        return Labelled(torch.cat([self.apply(function, s) for s in splits]), torch.cat(labels))

    def target(self, function: Function, part: Part) -> Tensor:
        return self.apply(function, self._data.target[part])

    def measure(self, name: str) -> dict[str, float]:
        data, algorithm = self._data, self._algorithm
        if "." in name:
            return {name: float(self._registry.load(name)(algorithm, self))}
        role, _, part = name.rpartition("_")
        domains, predict = (
            (data.sources, algorithm.on_source) if role == "source" else (data.targets, algorithm)
        )
        return {
            f"{name}/{domain}": self.score(predict, parts[part])
            for domain, parts in domains.items()
            if part in parts
        }

    def score(self, predict: Function, split: Split) -> float:
        task, domain = self._algorithm.task, split.loaded.domain
        predicted = task.predictions(self.apply(predict, split)).cpu().numpy()
        meta = {name: column[split.rows] for name, column in domain.meta.items()}
        return task.score(predicted, domain.y[split.rows], meta)

    def apply(self, function: Function, split: Split) -> Tensor:
        """A function's values on a split, in the split's order."""
        if (function, split) not in self._memo:
            order = np.arange(len(split))
            if self._algorithm.eval_batch:  # Official splits can be sorted by class.
                order = np.random.RandomState(0).permutation(order)
            positions = torch.from_numpy(order).to(self._data.device)
            transform = self._data.dataset.transform
            batches = self._batches(split, order, positions)
            with folded(self._algorithm):
                values = torch.cat([function(transform(x, train=False)) for x in batches])
            if not values.isfinite().all():
                raise Diverged
            self._memo[function, split] = values[positions.argsort()]
        return self._memo[function, split]

    def _batches(self, split: Split, order: np.ndarray, positions: Tensor) -> Iterator[Tensor]:
        device, ahead = self._data.device, self._data.ahead
        if not split.streams or not ahead:
            yield from map(split.inputs, positions.split(self._batch))
            return
        with ThreadPoolExecutor(ahead) as reader:
            reads: list[Any] = []
            for start in range(0, len(order), self._batch):
                reads.append(reader.submit(split.read, order[start : start + self._batch]))
                if len(reads) > ahead:
                    yield reads.pop(0).result().to(device)
            yield from (read.result().to(device) for read in reads)
