"""Source + target."""

from torch import Tensor

from dabench.algorithms.base import Algorithm
from dabench.algorithms.common.alignment import encode
from dabench.data.batch import Batch


class SourceAndTarget(Algorithm):
    """The semi-supervised baseline: the source, joined with the few labelled target examples.

    loss = the mean loss on the source examples and the shots
    """

    def loss(self, batch: Batch) -> Tensor:
        """The mean loss on all the labelled examples."""
        return encode(self, batch).supervised
