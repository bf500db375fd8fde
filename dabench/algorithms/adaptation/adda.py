"""ADDA."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dabench.algorithms.base import Algorithm, AlgorithmSetup, Optimizer, Stage, Stats
from dabench.algorithms.common import adversary
from dabench.algorithms.common.alignment import encode
from dabench.data.batch import Batch, DataView


class ADDA(Algorithm):
    """Adversarial discriminative domain adaptation (Tzeng et al. 2017, arXiv 1702.05464).

        source encoder and head: minimise R_source, and then stand still
        discriminator:           minimise −½ E log D(z_source) − ½ E log(1 − D(z_target))
        target encoder:          minimise −E log D(z_target)

    Args:
        adapt_lr: Adam's learning rate for the discriminator and the target encoder.
    """

    def __init__(self, setup: AlgorithmSetup, adapt_lr: float) -> None:
        super().__init__(setup)
        self.adapt_lr = adapt_lr
        self.target_featurizer = copy.deepcopy(self.featurizer)
        self.discriminator = adversary.discriminator_for(self.featurizer)

    def features(self, x: Tensor) -> Tensor:
        """The target encoder's."""
        return self.target_featurizer(x)

    def source_features(self, x: Tensor) -> Tensor:
        """The source encoder's."""
        return self.featurizer(x)

    def make_optimisers(self) -> dict[str, Optimizer]:
        """The run's own for the source, and Adam for each side of the game."""
        game = {"optimizer": "adam", "schedule": "constant", "betas": (0.5, 0.999)}
        return {
            "source": self.optimiser_for(self.featurizer, self.head),
            "target": self.optimiser_for(self.target_featurizer, lr=self.adapt_lr, **game),
            "discriminator": self.optimiser_for(self.discriminator, lr=self.adapt_lr, **game),
        }

    def stages(self) -> list[Stage]:
        """Half of the steps each."""
        half = self.setup.steps // 2
        return [
            Stage("source", half, self.learn_source),
            Stage("adapt", self.setup.steps - half, self.adapt, before=self.copy_encoder),
        ]

    def learn_source(self, batch: Batch) -> Stats:
        """A supervised step."""
        return {"loss": self.minimise(encode(self, batch.labelled()).supervised, "source")}

    def copy_encoder(self, _: DataView) -> None:
        """Start the target encoder from the trained source encoder."""
        self.target_featurizer.load_state_dict(self.featurizer.state_dict())

    def adapt(self, batch: Batch) -> Stats:
        """A step of the discriminator, then one of the target encoder."""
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
