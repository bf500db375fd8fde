"""The interface of an algorithm."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from dabench.algorithms.optimiser import Optimiser, Settings
from dabench.data.batch import Batch, DataView
from dabench.data.tasks import Task
from dabench.models.encoder import Encoder

Stats = dict[str, Tensor]


@dataclass(frozen=True)
class AlgorithmSetup:
    """What an algorithm is told, besides its own hyperparameters."""

    task: Task
    input_shape: tuple[int, ...]
    domains: int
    """How many domains the run trains on."""
    source_size: int
    batch_size: int
    steps: int
    eval_every: int
    settings: Settings
    featurizer: Callable[..., Encoder]
    """Builds the run's model, for the data's shape or for another that is passed to it."""


@dataclass(frozen=True)
class Stage:
    """A run of updates. Only the last stage's checkpoints can be selected."""

    name: str
    steps: int
    update: Callable[[Batch], Stats] | None = None
    before: Callable[[DataView], None] | None = None
    """Runs once, first. It must keep what it learns in buffers, for a resumed run to find."""
    at_checkpoint: Callable[[DataView], None] | None = None


class Algorithm(nn.Module):
    """Write `loss`; or, if a step is more than one loss, `update` and `make_optimisers`."""

    eval_batch: int | None = None
    """Set by a method whose prediction depends on the other examples in its batch."""
    phase: Hashable = None
    """Set in `before_step` by a method whose steps differ. Each phase is its own CUDA graph."""
    progress: Tensor
    """The share of the stage that is done."""

    def __init__(self, setup: AlgorithmSetup) -> None:
        super().__init__()
        self.setup = setup
        self.task = setup.task
        self.register_buffer("progress", torch.zeros(()), persistent=False)
        self.build()

    def build(self) -> None:
        self.featurizer = self.setup.featurizer()
        self.head = self.featurizer.head(self.task.outputs)

    def forward(self, x: Tensor) -> Tensor:
        """The prediction."""
        return self.head(self.features(x))

    def features(self, x: Tensor) -> Tensor:
        return self.featurizer(x)

    def on_source(self, x: Tensor) -> Tensor:
        """The prediction for source examples, in a method that treats the target differently."""
        alike = type(self).source_features is Algorithm.source_features
        return self(x) if alike else self.head(self.source_features(x))

    def source_features(self, x: Tensor) -> Tensor:
        return self.features(x)

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError

    def risks(self, outputs: Tensor, batch: Batch) -> Tensor:
        """The mean loss in each of a batch's domains."""
        return batch.by_domain(self.task.losses(outputs, batch.y)).mean(dim=1)

    def update(self, batch: Batch) -> Stats:
        """One step. Its statistics stay tensors, so that nothing waits for the device."""
        return {"loss": self.minimise(self.loss(batch))}

    def minimise(self, loss: Tensor, *players: str) -> Tensor:
        """Step the named optimisers, or all of them. No other parameter gets a gradient."""
        optimisers = [self.optimisers[name] for name in players or self.optimisers]
        loss.backward(inputs=[p for optimiser in optimisers for p in optimiser.parameters])
        for optimiser in optimisers:
            optimiser.step()
        return loss.detach()

    def make_optimisers(self) -> dict[str, Optimiser]:
        return {"all": self.optimiser_for(self)}

    def optimiser_for(self, *modules: nn.Module, **changes: Any) -> Optimiser:
        """An optimiser with the run's settings, but for `changes` such as `lr=` or `betas=`."""
        return Optimiser(modules, replace(self.setup.settings, **changes))

    @cached_property
    def optimisers(self) -> dict[str, Optimiser]:
        """Made on first use, when every module exists and is on its device."""
        return self.make_optimisers()

    def before_step(self, step: int) -> None:
        """The place for anything that depends on the step's number within its stage."""

    def stages(self) -> list[Stage]:
        return [Stage("train", self.setup.steps, self.update)]

    def sampling_weights(self) -> Tensor | None:
        """A weight for each source example, if a stage should not draw them uniformly."""
        return None

    def findings(self) -> dict[str, Any]:
        """Facts for the run's record. Tables repeat a `warning`."""
        return {}
