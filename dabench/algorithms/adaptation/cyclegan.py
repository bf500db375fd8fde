"""CycleGAN."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dabench.algorithms.base import Algorithm, AlgorithmSetup, Optimizer, Stage, Stats
from dabench.data.batch import Batch
from dabench.errors import UserError
from dabench.models.translation import Generator, critic

Images = tuple[Tensor, Tensor]
"""A batch in the source's style, and one in the target's."""


class CycleGAN(Algorithm):
    """Translation between the domains by CycleGAN (Zhu et al. 2017, arXiv 1703.10593).

        generators: minimise L_GAN + λ · ‖F(G(x)) − x‖₁ + μ · ‖G(x') − x'‖₁, in both directions
        critics:    minimise the least-squares GAN loss

    The distances are means over pixels that span [−1, 1], so λ and μ are on the paper's scale.

    Args:
        translate: `source` trains the classifier on source images made to look like the target's;
            `target` keeps a source classifier, and translates each target image at test time.
        semantic: adds CyCADA's demand that a translation keeps its class (Hoffman et al. 2018).
        cycle_weight: λ.
        identity_weight: μ, for an image x' that already has the style that G gives.
        gan_lr: Adam's learning rate for the generators and the critics.
        width: the channels of a generator's first layer.
        blocks: its residual blocks.
    """

    to_target_weight = 1.0
    """Of L_GAN for the translation to the target. That for the way back has 1."""

    def __init__(
        self,
        setup: AlgorithmSetup,
        *,
        translate: str,
        semantic: bool,
        cycle_weight: float,
        identity_weight: float,
        gan_lr: float,
        width: int,
        blocks: int,
    ) -> None:
        super().__init__(setup)
        channels, *size = setup.input_shape
        if any(side % 4 for side in size):
            raise UserError(f"cyclegan needs images whose sides divide by 4, not {size}")
        self.translate, self.semantic, self.gan_lr = translate, semantic, gan_lr
        self.cycle_weight, self.identity_weight = cycle_weight, identity_weight
        self.to_target, self.to_source = (Generator(channels, width, blocks) for _ in range(2))
        self.critics = nn.ModuleList(critic(channels, 2 * width) for _ in ("source", "target"))

    def features(self, x: Tensor) -> Tensor:
        """Of target images, translated first under `translate=target`."""
        return self.featurizer(self.to_source(x) if self.translate == "target" else x)

    def source_features(self, x: Tensor) -> Tensor:
        """Of source images, translated first under `translate=source`."""
        return self.featurizer(self.to_target(x) if self.translate == "source" else x)

    def classify(self, x: Tensor) -> Tensor:
        """The outputs for images as they are."""
        return self.head(self.featurizer(x))

    def make_optimisers(self) -> dict[str, Optimizer]:
        """The run's own for the classifier, and the paper's Adam for each side of the game."""
        game = {
            "optimizer": "adam",
            "lr": self.gan_lr,
            "schedule": "late_linear",
            "weight_decay": 0.0,
            "betas": (0.5, 0.999),
        }
        return {
            "classifier": self.optimiser_for(self.featurizer, self.head),
            "generators": self.optimiser_for(self.to_target, self.to_source, **game),
            "critics": self.optimiser_for(self.critics, **game),
        }

    def stages(self) -> list[Stage]:
        """A fifth of the steps, then two fifths twice."""
        fifth = self.setup.steps // 5
        return [
            Stage("source", fifth, self.learn_source),
            Stage("translation", 2 * fifth, self.learn_translation),
            Stage("classifier", self.setup.steps - 3 * fifth, self.learn_classifier),
        ]

    def learn_source(self, batch: Batch) -> Stats:
        """A supervised step on source images as they are."""
        return self.supervise(batch.x, batch.y)

    def learn_classifier(self, batch: Batch) -> Stats:
        """A supervised step on what the final classifier will see."""
        with torch.no_grad():
            x = self.to_target(batch.x) if self.translate == "source" else batch.x
        return self.supervise(x, batch.y)

    def supervise(self, x: Tensor, y: Tensor, optimizer: str = "classifier") -> Stats:
        """A step on images as they are."""
        return {"loss": self.minimise(self.task.loss(self.classify(x), y), optimizer)}

    def learn_translation(self, batch: Batch) -> Stats:
        """A step of both generators, then one of both critics."""
        real = source, target = batch.x, batch.unlabelled
        fake = as_source, as_target = self.to_source(target), self.to_target(source)
        cycle = _distance(real, (self.to_source(as_target), self.to_target(as_source)))
        loss = self._judged(fake, 1.0, self.to_target_weight) + self.cycle_weight * cycle
        if self.identity_weight:
            same = _distance(real, (self.to_source(source), self.to_target(target)))
            self.log(identity_loss=same)
            loss = loss + self.identity_weight * same
        if self.semantic:
            change = self._change_of_class(batch, as_source, as_target)
            self.log(semantic_loss=change)
            loss = loss + change
        stats = {"generator_loss": self.minimise(loss, "generators"), "cycle_loss": cycle.detach()}
        fake = as_source.detach(), as_target.detach()
        judged = self._judged(real, 1.0) + self._judged(fake, 0.0)
        return stats | {"critic_loss": self.minimise(judged / 2, "critics")}

    def _judged(self, images: Images, answer: float, target_weight: float = 1.0) -> Tensor:
        """The least-squares GAN loss, over both domains."""
        judged = zip(self.critics, images, strict=True)
        source, target = ((judge(x) - answer).square().mean() for judge, x in judged)
        return source + target_weight * target

    def _change_of_class(self, batch: Batch, as_source: Tensor, as_target: Tensor) -> Tensor:
        self.featurizer.eval()
        with torch.no_grad():
            guessed = self.task.predictions(self.classify(batch.unlabelled))
        loss = self.task.loss(self.classify(as_target), batch.y)
        loss = loss + self.task.loss(self.classify(as_source), guessed)
        self.featurizer.train()
        return loss


def _distance(first: Images, second: Images) -> Tensor:
    """Doubled, since these pixels span [0, 1]."""
    return 2 * (F.l1_loss(first[0], second[0]) + F.l1_loss(first[1], second[1]))
