"""CyCADA."""

import copy

import torch
from torch import Tensor

from dabench.algorithms.adaptation.cyclegan import CycleGAN
from dabench.algorithms.base import AlgorithmSetup, Optimizer, Stage, Stats
from dabench.algorithms.common import adversary
from dabench.algorithms.common.two_networks import hold_still, take_turns
from dabench.data.batch import Batch, DataView


class CyCADA(CycleGAN):
    """Cycle-consistent adversarial adaptation (Hoffman et al. 2018, arXiv 1711.03213).

        CycleGAN whose translations keep their class, and a classifier of translated source images
        then ADDA between that classifier's logits on those images, and a copy's on the target

    Args:
        adapt_lr: Adam's learning rate in the last stage.
        least_accuracy: the target network steps only on batches where the discriminator does
            better than this. The other arguments are CycleGAN's.
    """

    to_target_weight = 2.0  # As in the authors' code.

    def __init__(
        self,
        setup: AlgorithmSetup,
        *,
        adapt_lr: float,
        least_accuracy: float,
        cycle_weight: float,
        identity_weight: float,
        gan_lr: float,
        width: int,
        blocks: int,
    ) -> None:
        super().__init__(
            setup,
            translate="source",
            semantic=True,
            cycle_weight=cycle_weight,
            identity_weight=identity_weight,
            gan_lr=gan_lr,
            width=width,
            blocks=blocks,
        )
        self.adapt_lr, self.least_accuracy = adapt_lr, least_accuracy
        self.target_featurizer, self.target_head = map(copy.deepcopy, (self.featurizer, self.head))
        self.discriminator = adversary.discriminator_for(self.featurizer, self.task.outputs)

    def forward(self, x: Tensor) -> Tensor:
        """The target network's outputs."""
        return self.target_head(self.features(x))

    def features(self, x: Tensor) -> Tensor:
        """The target network's."""
        return self.target_featurizer(x)

    def make_optimisers(self) -> dict[str, Optimizer]:
        """CycleGAN's; and Adam for the first classifier, and for each side of the last game."""
        first = {"optimizer": "adam", "lr": 1e-3, "schedule": "constant", "betas": (0.5, 0.999)}
        game = {"optimizer": "adam", "lr": self.adapt_lr, "schedule": "constant"}
        return super().make_optimisers() | {
            "source": self.optimiser_for(self.featurizer, self.head, **first),
            "target": self.optimiser_for(self.target_featurizer, self.target_head, **game),
            "discriminator": self.optimiser_for(self.discriminator, **game),
        }

    def stages(self) -> list[Stage]:
        """A fifth of the steps twice, two fifths for the classifier, and the last fifth."""
        fifth = self.setup.steps // 5
        return [
            Stage("source", fifth, self.learn_source),
            Stage("translation", fifth, self.learn_translation),
            Stage("classifier", 2 * fifth, self.learn_classifier),
            Stage("adapt", self.setup.steps - 4 * fifth, self.adapt, before=self.copy_classifier),
        ]

    def learn_source(self, batch: Batch) -> Stats:
        """A step of the classifier that says whether a translation keeps its class."""
        return self.supervise(batch.x, batch.y, "source")

    def copy_classifier(self, _: DataView) -> None:
        """Start the target network from the classifier of translated images."""
        self.target_featurizer.load_state_dict(self.featurizer.state_dict())
        self.target_head.load_state_dict(self.head.state_dict())

    def adapt(self, batch: Batch) -> Stats:
        """A step of the discriminator; and, if that is good enough, one of the target network."""
        hold_still(self.featurizer, self.head)
        with torch.no_grad():
            source = self.on_source(batch.x)
        target = self(batch.unlabelled)
        return take_turns(self, self.discriminator, source, target, self.least_accuracy)
