"""Invariant risk minimisation (Arjovsky et al. 2019, arXiv 1907.02893).

If one classifier is optimal in every domain, scaling its outputs lowers no domain's risk. The
penalty is that slope, squared; the product of two half-batches estimates it without bias.
"""

import torch
from torch import Tensor

from dabench.algorithms.common.annealed import Annealed
from dabench.data.batch import Batch


class IRM(Annealed):
    def loss(self, batch: Batch) -> Tensor:
        outputs = self(batch.x)
        scale = torch.ones_like(outputs[:, :1], requires_grad=True)
        losses = self.task.losses(scale * outputs, batch.y)
        grads = batch.by_domain(torch.autograd.grad(losses.sum(), scale, create_graph=True)[0])
        penalty = grads[:, 0::2].mean(dim=1) * grads[:, 1::2].mean(dim=1)
        return losses.mean() + self.weight * penalty.mean()
