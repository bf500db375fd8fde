"""Draws each step's batch: equally many examples from each domain, with replacement."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from dabench.data.batch import Batch, Labelled, Unlabelled
from dabench.training.inputs import RunData

BLOCK = 128


class BatchSampler:
    """A step's examples follow from its number, so a resumed run needs no sampler state.

    `draw` does the host's part of the work. `assemble` does the device's, inside a CUDA graph.
    """

    def __init__(self, data: RunData, stage: int, weights: Tensor | None) -> None:
        self.data, self.stage = data, stage
        self.size = data.job.values["batch_size"]
        self.sources = [parts["train"] for parts in data.sources.values()]
        self.shots = data.target.get("shots")
        self.splits = [*self.sources, *filter(None, (self.shots, data.unlabelled))]
        self.starts = np.cumsum([0, *map(len, self.sources)])
        self.weights = None if weights is None else weights.double().cpu().numpy()
        self.domains = torch.arange(len(self.sources), device=data.device)
        self.offsets = torch.from_numpy(self.starts[:-1].repeat(self.size)).to(data.device)
        self.counts = [self.size] * len(self.splits)
        self.groups = data.groups()
        if self.groups is not None:
            self.members = np.argsort(self.groups, kind="stable")
            self.group_sizes = np.bincount(self.groups)
            self.counts[0] *= min(data.job.recipe.values["groups"], len(self.group_sizes))
            self.device_groups = torch.from_numpy(self.groups).to(data.device)
        self.streams = any(split.streams for split in self.splits)
        self._block = lru_cache(2)(self._draw_block)
        self._reader = ThreadPoolExecutor(data.ahead or 1)
        self._reads: dict[int, Future[Tensor]] = {}

    def draw(self, step: int) -> list[Tensor]:
        """The positions of a step's examples, and their inputs if those come from disk."""
        positions = self._block(step // BLOCK)[1][step % BLOCK]
        if not self.streams:
            return [positions]
        for later in range(step, step + 1 + self.data.ahead):
            if later not in self._reads:
                wanted = self._block(later // BLOCK)[0][later % BLOCK]
                self._reads[later] = self._reader.submit(self._read, wanted)
        return [positions, self._reads.pop(step).result().to(self.data.device, non_blocking=True)]

    def assemble(self, positions: Tensor, stored: Tensor | None = None) -> Batch:
        parts = list(zip(self.splits, positions.split(self.counts), strict=True))
        if stored is None:
            stored = torch.cat([split.inputs(chosen) for split, chosen in parts])
        x = self.data.dataset.transform(stored, train=True)
        sources = len(self.sources)
        labelled = sum(self.counts[:sources])
        y = torch.cat([split.labels(chosen) for split, chosen in parts[:sources]])
        shots = None
        if self.shots:
            shots = Labelled(x[labelled:][: self.size], self.shots.labels(parts[sources][1]))
        target = Unlabelled(x[-self.size :]) if self.data.unlabelled else None
        if self.groups is None:
            domains, index = self.domains, positions[:labelled] + self.offsets
        else:
            index = positions[:labelled]
            domains = self.device_groups[index[:: self.size]]
        return Batch(x[:labelled], y, domains, index, target, shots)

    def close(self) -> None:
        self._reader.shutdown(cancel_futures=True)
        self._block.cache_clear()

    def _read(self, positions: np.ndarray) -> Tensor:
        parts = zip(self.splits, np.split(positions, np.cumsum(self.counts)[:-1]), strict=True)
        stored = torch.cat([split.read(chosen) for split, chosen in parts])
        return stored.pin_memory() if self.data.device.type == "cuda" else stored

    def _draw_block(self, block: int) -> tuple[np.ndarray, Tensor]:
        columns = []
        for number, split in enumerate(self.splits):
            random = np.random.default_rng([self.data.job.seed, self.stage, block, number])
            if number == 0 and self.groups is not None:
                columns.append(self._by_group(random))
            elif self.weights is not None and number < len(self.sources):
                own = self.weights[self.starts[number] : self.starts[number + 1]]
                columns.append(random.choice(len(split), (BLOCK, self.size), p=own / own.sum()))
            else:
                columns.append(random.integers(len(split), size=(BLOCK, self.size)))
        positions = np.concatenate(columns, axis=1)
        return positions, torch.from_numpy(positions).to(self.data.device)

    def _by_group(self, random: np.random.Generator) -> np.ndarray:
        """A few distinct groups, whatever their sizes, and equally many examples from each."""
        sizes, few = self.group_sizes, self.counts[0] // self.size
        chosen = np.stack([random.choice(len(sizes), few, replace=False) for _ in range(BLOCK)])
        within = random.integers(sizes[chosen][..., None], size=(BLOCK, few, self.size))
        firsts = (np.cumsum(sizes) - sizes)[chosen]
        return self.members[firsts[..., None] + within].reshape(BLOCK, -1)
