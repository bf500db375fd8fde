"""ADDA."""

import copy
from typing import Any

import torch
from torch import Tensor

from dabench.algorithms.base import Algorithm, AlgorithmSetup, Optimizer, Stage, Stats
from dabench.algorithms.common import adversary
from dabench.algorithms.common.alignment import encode
from dabench.algorithms.common.two_networks import hold_still, take_turns
from dabench.data.batch import Batch, DataView


class ADDA(Algorithm):
    """Adversarial discriminative domain adaptation (Tzeng et al. 2017, arXiv 1702.05464).

        source encoder and head: minimise R_source, and then stand still
        discriminator:           minimise L_D = −½ E log D(z_source) − ½ E log(1 − D(z_target))
        target encoder:          minimise −E log D(z_target)

    Args:
        adapt_lr: Adam's learning rate for the discriminator and the target encoder. With none,
            they take the run's optimizer.
        source_fraction: of the steps, for the source encoder; half by default.
        aligns: `outputs` makes z the logits, and so adapts the head too, as the authors' code does.
        encoder_loss: `reversal` is TLlib's ADDA, whose target encoder minimises
            −2 · tanh(step / 2000) · L_D.
        discriminator: `batch_norm` for TLlib's, in place of the one that goes with the model.
        adapt_weight_decay: for the discriminator and the target encoder, if not the run's. The
            authors' code has 0: it decays the weights only while it trains on the source.
    """

    def __init__(
        self,
        setup: AlgorithmSetup,
        adapt_lr: float | None,
        source_fraction: float | None = None,
        aligns: str | None = None,
        encoder_loss: str | None = None,
        discriminator: str | None = None,
        adapt_weight_decay: float | None = None,
    ) -> None:
        super().__init__(setup)
        self.adapt_lr, self.encoder_loss = adapt_lr, encoder_loss
        self.adapt_weight_decay = adapt_weight_decay
        self.source_steps = int(setup.steps * (source_fraction or 0.5))
        self.target_featurizer = copy.deepcopy(self.featurizer)
        self.target_head = copy.deepcopy(self.head) if aligns == "outputs" else None
        width = self.featurizer.width if self.target_head is None else self.task.outputs
        self.discriminator = adversary.discriminator_for(self.featurizer, width, discriminator)

    def forward(self, x: Tensor) -> Tensor:
        """The target encoder's outputs."""
        return (self.head if self.target_head is None else self.target_head)(self.features(x))

    def features(self, x: Tensor) -> Tensor:
        """The target encoder's."""
        return self.target_featurizer(x)

    def source_features(self, x: Tensor) -> Tensor:
        """The source encoder's."""
        return self.featurizer(x)

    def make_optimisers(self) -> dict[str, Optimizer]:
        """One for the source, and one for each side of the game."""
        game: dict[str, Any] = {}
        if self.adapt_lr:
            game = {"optimizer": "adam", "lr": self.adapt_lr}
            game |= {"schedule": "constant", "betas": (0.5, 0.999)}
        if self.adapt_weight_decay is not None:
            game["weight_decay"] = self.adapt_weight_decay
        target = [m for m in (self.target_featurizer, self.target_head) if m is not None]
        return {
            "source": self.optimiser_for(self.featurizer, self.head),
            "target": self.optimiser_for(*target, **game),
            "discriminator": self.optimiser_for(self.discriminator, **game),
        }

    def stages(self) -> list[Stage]:
        """The source's, and then the target's."""
        rest = self.setup.steps - self.source_steps
        return [
            Stage("source", self.source_steps, self.learn_source),
            Stage("adapt", rest, self.adapt, before=self.copy_encoder),
        ]

    def learn_source(self, batch: Batch) -> Stats:
        """A supervised step."""
        return {"loss": self.minimise(encode(self, batch.labelled()).supervised, "source")}

    def copy_encoder(self, _: DataView) -> None:
        """Start the target encoder from the trained source encoder."""
        self.target_featurizer.load_state_dict(self.featurizer.state_dict())
        if self.target_head is not None:
            self.target_head.load_state_dict(self.head.state_dict())

    def adapt(self, batch: Batch) -> Stats:
        """A step of the discriminator and one of the target encoder."""
        hold_still(self.featurizer, self.head)
        with torch.no_grad():
            source = (self.featurizer if self.target_head is None else self.on_source)(batch.x)
        target = (self.features if self.target_head is None else self)(batch.unlabelled)
        if self.encoder_loss == "reversal":
            ramp = adversary.warm_start(self.progress, self.setup.steps - self.source_steps, 1000)
            target = adversary.gradient_reversal(target, 2 * ramp)
            loss = adversary.domain_loss(*adversary.judge(self.discriminator, source, target))
            domain = self.minimise(loss, "target", "discriminator")
            return {"domain_loss": domain, "encoder_loss": -domain}
        return take_turns(self, self.discriminator, source, target)
