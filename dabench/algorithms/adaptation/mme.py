"""Minimax entropy (Saito et al. 2019, arXiv 1904.06487), for a target with a few labels.

The head's class prototypes move towards the unlabelled target by raising its entropy, and the
encoder gathers the target around them by lowering it.
"""

from torch import Tensor, nn
from torch.nn import functional as F

from dabench.algorithms.base import Algorithm, AlgorithmSetup, Stats
from dabench.algorithms.common.adversary import entropy, gradient_reversal
from dabench.algorithms.common.alignment import encode
from dabench.data.batch import Batch


class CosineHead(nn.Linear):
    def __init__(self, width: int, outputs: int, temperature: float) -> None:
        super().__init__(width, outputs, bias=False)
        self.temperature = temperature

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(F.normalize(input, dim=1)) / self.temperature


class MME(Algorithm):
    def __init__(self, setup: AlgorithmSetup, penalty_weight: float, temperature: float) -> None:
        super().__init__(setup)
        self.penalty_weight = penalty_weight
        self.head = CosineHead(self.featurizer.width, self.task.outputs, temperature)

    def update(self, batch: Batch) -> Stats:
        supervised = self.minimise(encode(self, batch.labelled()).supervised)
        uncertainty = entropy(
            self.head(gradient_reversal(self.featurizer(batch.unlabelled), 1.0))
        ).mean()
        self.minimise(-self.penalty_weight * uncertainty)
        return {"loss": supervised, "entropy": uncertainty.detach()}
