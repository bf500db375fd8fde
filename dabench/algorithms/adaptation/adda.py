"""Adversarial discriminative domain adaptation (Tzeng et al. 2017, arXiv 1702.05464).

Half of the steps train on the source. In the other half the source encoder and the head stand
still, while a copy of the encoder learns to make target features pass for source ones.
"""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dabench.algorithms.base import Algorithm, AlgorithmSetup, Optimizer, Stage, Stats
from dabench.algorithms.common import adversary
from dabench.algorithms.common.alignment import encode
from dabench.data.batch import Batch, DataView


class ADDA(Algorithm):
    def __init__(self, setup: AlgorithmSetup, adapt_lr: float) -> None:
        super().__init__(setup)
        self.adapt_lr = adapt_lr
        self.target_featurizer = copy.deepcopy(self.featurizer)
        self.discriminator = adversary.discriminator_for(self.featurizer)

    def features(self, x: Tensor) -> Tensor:
        return self.target_featurizer(x)

    def source_features(self, x: Tensor) -> Tensor:
        return self.featurizer(x)

    def make_optimisers(self) -> dict[str, Optimizer]:
        game = {"optimizer": "adam", "schedule": "constant", "betas": (0.5, 0.999)}
        return {
            "source": self.optimiser_for(self.featurizer, self.head),
            "target": self.optimiser_for(self.target_featurizer, lr=self.adapt_lr, **game),
            "discriminator": self.optimiser_for(self.discriminator, lr=self.adapt_lr, **game),
        }

    def stages(self) -> list[Stage]:
        half = self.setup.steps // 2
        return [
            Stage("source", half, self.learn_source),
            Stage("adapt", self.setup.steps - half, self.adapt, before=self.copy_encoder),
        ]

    def learn_source(self, batch: Batch) -> Stats:
        return {"loss": self.minimise(encode(self, batch.labelled()).supervised, "source")}

    def copy_encoder(self, _: DataView) -> None:
        self.target_featurizer.load_state_dict(self.featurizer.state_dict())

    def adapt(self, batch: Batch) -> Stats:
        _hold_still(self.featurizer, self.head)
        with torch.no_grad():
            source = self.featurizer(batch.x)
        target = self.target_featurizer(batch.unlabelled)
        logits = self.discriminator(source), self.discriminator(target.detach())
        domain = self.minimise(adversary.domain_loss(*logits), "discriminator")
        inverted = self.minimise(F.softplus(-self.discriminator(target)).mean(), "target")
        return {"domain_loss": domain, "encoder_loss": inverted}


def _hold_still(*modules: nn.Module) -> None:
    """Evaluation mode, so that batch norm's statistics do not drift.

    Dropout stays on, as in the target encoder, or the discriminator could tell the two by it.
    """
    for module in modules:
        for layer in module.eval().modules():
            if isinstance(layer, nn.modules.dropout._DropoutNd):
                layer.train()
