"""Fish."""

import torch

from dabench.algorithms.base import Algorithm, AlgorithmSetup, Stats
from dabench.algorithms.common import random
from dabench.data.batch import Batch


class Fish(Algorithm):
    """Fish (Shi et al. 2022, arXiv 2104.09937): make the domains' gradients agree, to first order.

        θ̃ = θ after a step on each domain in turn
        θ ← θ + ε · (θ̃ − θ)

    Args:
        meta_lr: ε, as in DomainBed.
    """

    def __init__(self, setup: AlgorithmSetup, meta_lr: float) -> None:
        super().__init__(setup)
        self.meta_lr = meta_lr

    def update(self, batch: Batch) -> Stats:
        """One inner step for each domain, in a random order."""
        weights = self.optimisers["all"].parameters
        start = [parameter.detach().clone() for parameter in weights]
        order = random.permutation(len(batch.domains), batch.domains)
        domains = zip(batch.by_domain(batch.x)[order], batch.by_domain(batch.y)[order], strict=True)
        losses = [self.minimise(self.task.loss(self(x), y)) for x, y in domains]
        with torch.no_grad():
            torch._foreach_lerp_(weights, start, 1 - self.meta_lr)
        return {"loss": torch.stack(losses).mean()}
