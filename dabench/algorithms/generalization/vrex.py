"""Variance risk extrapolation (Krueger et al. 2021, arXiv 2003.00688): make the risks equal."""

from torch import Tensor

from dabench.algorithms.common.annealed import Annealed
from dabench.data.batch import Batch


class VREx(Annealed):
    def loss(self, batch: Batch) -> Tensor:
        risks = self.risks(self(batch.x), batch)
        return risks.mean() + self.weight * risks.var(correction=0)
