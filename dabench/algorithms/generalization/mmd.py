"""Maximum mean discrepancy between the domains' features.

The `fixed` kernel is the leaderboard's (after Li et al. 2018), `adaptive` is that of Long et al.
2015 (arXiv 1502.02791), and `linear` that of Tzeng et al. 2014 (arXiv 1412.3474).
"""

from torch import Tensor

from dabench.algorithms.base import AlgorithmSetup
from dabench.algorithms.common.alignment import MomentMatching
from dabench.algorithms.common.distances import between_means, gaussian_mmd


class MMD(MomentMatching):
    def __init__(self, setup: AlgorithmSetup, penalty_weight: float, kernel: str) -> None:
        super().__init__(setup, penalty_weight)
        self.kernel = kernel

    def distance(self, z: Tensor) -> Tensor:
        if self.kernel == "linear":
            return between_means(z)
        return gaussian_mmd(z, adaptive=self.kernel == "adaptive")
