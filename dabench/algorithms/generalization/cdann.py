"""CDANN."""

from typing import Any

from torch import Tensor, nn

from dabench.algorithms.base import AlgorithmSetup
from dabench.algorithms.generalization.dann import DANN


class CDANN(DANN):
    """Class-conditional DANN (Li et al. 2018, ECCV): align p(features | class), not p(features).

        DANN, with D(z + embedding(y)) for D(z), and each class weighted equally in L_D

    Its hyperparameters are DANN's.
    """

    def __init__(self, setup: AlgorithmSetup, **hyperparameters: Any) -> None:
        super().__init__(setup, **hyperparameters)
        self.class_embedding = nn.Embedding(self.task.outputs, self.featurizer.width)

    def condition(self, z: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Every class in the batch counts the same, however many examples it has."""
        class_sizes = (y[:, None] == y).sum(dim=1).to(z)
        return z + self.class_embedding(y), 1 / (class_sizes * self.task.outputs)
