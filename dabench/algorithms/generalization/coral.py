"""Deep CORAL (Sun and Saenko 2016, arXiv 1607.01719): match the features' means and covariances."""

from torch import Tensor

from dabench.algorithms.common.alignment import MomentMatching
from dabench.algorithms.common.distances import between_covariances, between_means


class CORAL(MomentMatching):
    def distance(self, z: Tensor) -> Tensor:
        width = z.shape[-1]
        return between_means(z) / width + between_covariances(z) / width**2
