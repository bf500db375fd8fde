"""Replays a step as one CUDA graph. A small model otherwise waits on kernel launches."""

from collections import Counter
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

from dabench.algorithms.base import Stats
from dabench.config import keys
from dabench.config.options import RuntimeConfig
from dabench.config.recipe import Recipe
from dabench.config.resolve import entries_of

WARM_UP = 2


def wanted(recipe: Recipe, options: RuntimeConfig) -> bool:
    """An entry that a graph would break opts out, so one sweep can hold both kinds."""
    check = keys.EXECUTION["cuda_graphs"].check
    return options.cuda_graphs and all(
        check(f"cuda_graphs in {entry.kind}/{entry.name}.yaml", entry.get("cuda_graphs", True))
        for entry in entries_of(options.registry, recipe).values()
    )


class Graphed:
    """The first steps of each phase run as usual, and create the state that a graph then reuses."""

    def __init__(self, step: Callable[..., Stats], phase: Callable[[], Hashable]) -> None:
        self.step, self.phase = step, phase
        self.seen: Counter[Hashable] = Counter()
        self.graphs: dict[Hashable, tuple[torch.cuda.CUDAGraph, list[Tensor], Stats]] = {}

    def __call__(self, *inputs: Tensor) -> Stats:
        phase = self.phase()
        self.seen[phase] += 1
        if self.seen[phase] <= WARM_UP:
            return self.step(*inputs)
        if phase not in self.graphs:
            graph, fixed = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
            stream = torch.cuda.current_stream()
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                self.graphs[phase] = (graph, fixed, self.step(*fixed))
        graph, fixed, stats = self.graphs[phase]
        for slot, tensor in zip(fixed, inputs, strict=True):
            slot.copy_(tensor)
        graph.replay()
        return stats
