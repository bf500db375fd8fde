"""CDAN."""

import torch
from torch import Tensor

from dabench.algorithms.adaptation.dann import AdaptingDANN
from dabench.algorithms.base import AlgorithmSetup

LARGEST_PRODUCT = 8192
PROJECTED = 1024


class CDAN(AdaptingDANN):
    """Conditional adversarial domain adaptation (Long et al. 2018, arXiv 1705.10667).

        adapting DANN, with D(z ⊗ softmax(head(z))) for D(z)

    Where the outer product is too large, a random projection stands for it. Its hyperparameters are
    those of adapting DANN.
    """

    from_features: Tensor
    from_classes: Tensor

    def __init__(self, setup: AlgorithmSetup, penalty_weight: float, encoder_loss: str) -> None:
        super().__init__(setup, penalty_weight, encoder_loss)
        if self.is_projected:
            self.register_buffer("from_features", torch.randn(self.featurizer.width, PROJECTED))
            self.register_buffer("from_classes", torch.randn(self.task.outputs, PROJECTED))

    @property
    def is_projected(self) -> bool:
        """Whether the outer product is too wide to be used as it is."""
        return self.featurizer.width * self.task.outputs > LARGEST_PRODUCT

    def seen_width(self) -> int:
        """That of the product, or of its projection."""
        return PROJECTED if self.is_projected else self.featurizer.width * self.task.outputs

    def seen(self, z: Tensor) -> Tensor:
        """The features times the predictions, which get no gradient."""
        with torch.no_grad():
            p = self.head(z).softmax(dim=1)
        if self.is_projected:
            return (z @ self.from_features) * (p @ self.from_classes) / PROJECTED**0.5
        return (p[:, :, None] * z[:, None, :]).flatten(1)
