"""Prior correction."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from dabench.algorithms.base import AlgorithmSetup, Stage
from dabench.algorithms.generalization.erm import ERM
from dabench.data.batch import DataView


class PriorCorrection(ERM):
    """Correcting a classifier for a change in the class proportions alone (Saerens et al. 2002).

        p(y | x) ← p(y | x) · p_target(y) / p_source(y), normalised

    Args:
        method: `em` maximises the target's likelihood, after the calibration that it needs
            (Alexandari et al. 2020, arXiv 1901.06852); `bbse` inverts the confusion matrix
            (Lipton et al. 2018, arXiv 1802.03916).
    """

    scale: Tensor
    offsets: Tensor
    prior: Tensor

    def __init__(self, setup: AlgorithmSetup, method: str) -> None:
        super().__init__(setup)
        self.method = method
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("offsets", torch.zeros(self.task.outputs))
        self.register_buffer("prior", torch.zeros(self.task.outputs))

    def forward(self, x: Tensor) -> Tensor:
        """The logits, calibrated and shifted to the target's prior."""
        return self.scale * self.on_source(x) + self.offsets

    def on_source(self, x: Tensor) -> Tensor:
        """The logits as they were trained."""
        return self.head(self.featurizer(x))

    def stages(self) -> list[Stage]:
        """Train as ERM, then correct once."""
        return [*super().stages(), Stage("correct", 0, before=self.correct)]

    def correct(self, data: DataView) -> None:
        """Estimate the target's prior from its unlabelled inputs."""
        held_out = data.source(self.on_source, "val")
        source, y = held_out.x.cpu().double(), held_out.y.cpu()
        target = data.target(self.on_source, "train").cpu().double()
        if self.method == "em":
            scale, offsets = calibrate(source, y)
            before = (scale * source + offsets).softmax(dim=1).mean(dim=0)
            weights = em((scale * target + offsets).softmax(dim=1), before) / before
            self.scale.copy_(scale.float())
            self.offsets.copy_(offsets.float())
        else:
            before = y.bincount(minlength=self.task.outputs) / len(y)
            weights = bbse(source.argmax(dim=1), y, target.argmax(dim=1), self.task.outputs)
        self.offsets += weights.clamp_min(1e-6).log().float().to(self.offsets.device)
        self.prior.copy_(F.normalize(weights * before, p=1, dim=0).float())

    def findings(self) -> dict[str, Any]:
        """The estimated prior."""
        return {"target_prior": self.prior.tolist()}


def bbse(on_source: Tensor, y: Tensor, on_target: Tensor, classes: int) -> Tensor:
    """p_target(k) / p_source(k), from the predicted classes."""
    joint = (on_source * classes + y).bincount(minlength=classes**2).view(classes, classes)
    proportions = on_target.bincount(minlength=classes).double() / len(on_target)
    # Solved as a change from 1, so that what the matrix cannot tell is left as it was.
    confusion = joint.double() / len(y)
    return (1 + torch.linalg.pinv(confusion) @ (proportions - confusion.sum(dim=1))).clamp_min(0)


def em(posteriors: Tensor, source_prior: Tensor) -> Tensor:
    """The target's prior, from the source classifier's posteriors on it, examples × classes."""
    prior = source_prior
    for _ in range(1000):
        previous, prior = prior, F.normalize(posteriors * prior / source_prior, p=1).mean(dim=0)
        if (prior - previous).abs().max() < 1e-7:
            break
    return prior


@torch.enable_grad()
def calibrate(logits: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """A temperature and an offset for each class. A slight pull keeps separable data finite."""
    values = logits.new_zeros(1 + logits.shape[1], requires_grad=True)
    search = torch.optim.LBFGS([values], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        search.zero_grad()
        fit = F.cross_entropy(values[0].exp() * logits + values[1:], y)
        total = fit + 0.5 * values.square().sum() / len(y)
        total.backward()
        return total

    search.step(loss)
    return values[0].detach().exp(), values[1:].detach()
