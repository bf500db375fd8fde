"""MTL."""

import torch
from torch import Tensor

from dabench.algorithms.base import Algorithm, AlgorithmSetup
from dabench.data.batch import Batch


class MTL(Algorithm):
    """Marginal transfer learning (Blanchard et al. 2021, arXiv 1711.07910).

        m_e ← ρ · mean(z_e) + (1 − ρ) · m_e
        loss = Σ_e ℓ(head([z_e, m_e]), y_e)

    At test time the mean of the batch stands for m.

    Args:
        ema: ρ, the weight of the newest batch; DomainBed's `mtl_ema`.
    """

    eval_batch = 64
    embeddings: Tensor

    def __init__(self, setup: AlgorithmSetup, ema: float) -> None:
        super().__init__(setup)
        self.ema = ema
        width = self.featurizer.width
        self.head = self.featurizer.head(self.task.outputs, 2 * width)
        self.register_buffer("embeddings", torch.zeros(setup.domains, width))

    def features(self, x: Tensor) -> Tensor:
        """With the batch's mean appended, batch × 2 width."""
        z = self.featurizer(x)
        return torch.cat([z, z.mean(dim=0).expand_as(z)], dim=1)

    def loss(self, batch: Batch) -> Tensor:
        """The sum of the risks. Updates each domain's embedding."""
        z = batch.by_domain(self.featurizer(batch.x))
        embeddings = self.embeddings[batch.domains].lerp(z.mean(dim=1), self.ema)
        self.embeddings.index_copy_(0, batch.domains, embeddings.detach())
        joined = torch.cat([z, embeddings[:, None].expand_as(z)], dim=2)
        return self.risks(self.head(joined.flatten(0, 1)), batch).sum()
