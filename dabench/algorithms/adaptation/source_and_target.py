"""The semi-supervised baseline: the source, joined with the few labelled target examples."""

from torch import Tensor

from dabench.algorithms.base import Algorithm
from dabench.algorithms.common.alignment import encode
from dabench.data.batch import Batch


class SourceAndTarget(Algorithm):
    def loss(self, batch: Batch) -> Tensor:
        return encode(self, batch).supervised
