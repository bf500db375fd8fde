"""ERM++."""

import copy

import torch
from torch import Tensor, nn

from dabench.algorithms.base import Algorithm, AlgorithmSetup, Optimizer, Stage, Stats
from dabench.data.batch import Batch


class ERMPlusPlus(Algorithm):
    """ERM++ (Teterwak et al. 2023, arXiv 2304.01973): ERM, trained with more care.

        loss = mean_e R_e; predictions come from the running mean of the weights

    The YAML file adds the paper's longer run, live batch norm and stronger pretraining.

    Args:
        warm_steps: steps in which only the head learns; a quarter of the run at most.
        burn_in: steps after those before the mean starts; a quarter of the run at most.
    """

    newest_weight: Tensor

    def __init__(self, setup: AlgorithmSetup, warm_steps: int, burn_in: int) -> None:
        super().__init__(setup)
        self.warm_steps, self.burn_in = (min(n, setup.steps // 4) for n in (warm_steps, burn_in))
        self.mean = copy.deepcopy(nn.Sequential(self.featurizer, self.head)).requires_grad_(False)
        self.register_buffer("newest_weight", torch.ones(()), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        """From the averaged weights."""
        return self.mean(x)

    def features(self, x: Tensor) -> Tensor:
        """From the averaged weights."""
        return self.mean[0](x)

    def make_optimisers(self) -> dict[str, Optimizer]:
        """One for the warm start, and one for the rest."""
        return {"head": self.optimiser_for(self.head), "all": self.optimiser_for(self)}

    def stages(self) -> list[Stage]:
        """The warm start, then the rest."""
        rest = self.setup.steps - self.warm_steps
        return [Stage("warm start", self.warm_steps, self.warm), Stage("train", rest, self.update)]

    def warm(self, batch: Batch) -> Stats:
        """A step of the head alone."""
        with torch.no_grad():
            z = self.featurizer(batch.x)
        return {"loss": self.minimise(self.task.loss(self.head(z), batch.y), "head")}

    def before_step(self, step: int) -> None:
        """Set how much this step's weights count in the mean."""
        self.newest_weight.fill_(1 / max(step - self.burn_in + 1, 1))

    def update(self, batch: Batch) -> Stats:
        """A step of ERM, which then joins the mean."""
        loss = self.minimise(self.task.loss(self.head(self.featurizer(batch.x)), batch.y), "all")
        with torch.no_grad():
            current = (*self.featurizer.parameters(), *self.head.parameters())
            for mean, parameter in zip(self.mean.parameters(), current, strict=True):
                mean.lerp_(parameter, self.newest_weight)
            if any(m.training and hasattr(m, "running_mean") for m in self.mean.modules()):
                self.mean(batch.x)  # Averaged weights need batch-norm statistics of their own.
        return {"loss": loss}
