"""RSC."""

import torch
from torch import Tensor

from dabench.algorithms.base import Algorithm, AlgorithmSetup
from dabench.data.batch import Batch


class RSC(Algorithm):
    """Representation self-challenging (Huang et al. 2020, arXiv 2007.02454).

        loss = ℓ(head(z · mask), y)

    The mask mutes the features that the true class leans on most, in the examples where that
    hurts most.

    Args:
        feature_drop: the fraction of the features to mute; DomainBed's `rsc_f_drop_factor`.
        batch_drop: the fraction of the examples to mute them in; `rsc_b_drop_factor`.
    """

    def __init__(self, setup: AlgorithmSetup, feature_drop: float, batch_drop: float) -> None:
        super().__init__(setup)
        self.feature_drop, self.batch_drop = feature_drop, batch_drop

    def loss(self, batch: Batch) -> Tensor:
        """The mean loss on the masked features."""
        z = self.featurizer(batch.x)
        return self.task.loss(self.head(z * self.mask(z.detach(), batch.y[:, None])), batch.y)

    def mask(self, z: Tensor, y: Tensor) -> Tensor:
        """Which features stay, batch × width, for labels of batch × 1."""
        logits = self.head(z.requires_grad_())
        reliance = torch.autograd.grad(logits.gather(1, y).sum(), z)[0]
        with torch.no_grad():
            kept = reliance < reliance.quantile(1 - self.feature_drop, dim=1, keepdim=True)
            harm = (logits.softmax(dim=1) - self.head(z * kept).softmax(dim=1)).gather(1, y)
            return kept | (harm < harm.quantile(1 - self.batch_drop))
