"""MMD."""

from torch import Tensor

from dabench.algorithms.base import AlgorithmSetup
from dabench.algorithms.common.alignment import MomentMatching
from dabench.algorithms.common.distances import between_means, gaussian_mmd


class MMD(MomentMatching):
    """Maximum mean discrepancy between the domains' features (Li et al. 2018, CVPR).

        loss = mean_e R_e + λ · mean_{i<j} MMD²(z_i, z_j)

    Args:
        penalty_weight: λ; DomainBed's `mmd_gamma`.
        kernel: `fixed` is the leaderboard's, `adaptive` that of Long et al. 2015 (arXiv
            1502.02791), and `linear` that of Tzeng et al. 2014 (arXiv 1412.3474).
    """

    def __init__(self, setup: AlgorithmSetup, penalty_weight: float, kernel: str) -> None:
        super().__init__(setup, penalty_weight)
        self.kernel = kernel

    def distance(self, z: Tensor) -> Tensor:
        """MMD² under the chosen kernel."""
        if self.kernel == "linear":
            return between_means(z)
        return gaussian_mmd(z, adaptive=self.kernel == "adaptive")
