"""ERM."""

from torch import Tensor

from dabench.algorithms.base import Algorithm
from dabench.data.batch import Batch


class ERM(Algorithm):
    """Empirical risk minimisation (Vapnik 1998): pool the domains.

    loss = mean_e R_e
    """

    def loss(self, batch: Batch) -> Tensor:
        """The mean loss on the batch."""
        return self.task.loss(self(batch.x), batch.y)
