"""Empirical risk minimisation (Vapnik 1998): pool the domains and minimise the mean loss."""

from torch import Tensor

from dabench.algorithms.base import Algorithm
from dabench.data.batch import Batch


class ERM(Algorithm):
    def loss(self, batch: Batch) -> Tensor:
        return self.task.loss(self(batch.x), batch.y)
