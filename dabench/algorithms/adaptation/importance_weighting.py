"""Importance weighting (Shimodaira 2000), with a domain classifier's ratio (Bickel et al. 2009).

It assumes that p(y | x) is shared, and that the source covers the target.
"""

from typing import Any

import torch
from torch import Tensor

from dabench.algorithms.base import Algorithm, AlgorithmSetup, Stage
from dabench.algorithms.common import density_ratio
from dabench.data.batch import Batch, DataView


class ImportanceWeighting(Algorithm):
    weights: Tensor
    uncovered: Tensor

    def __init__(self, setup: AlgorithmSetup, mode: str, power: float) -> None:
        super().__init__(setup)
        self.resample, self.power = mode == "resample", power
        self.register_buffer("weights", torch.ones(setup.source_size))
        self.register_buffer("uncovered", torch.zeros(()))

    def stages(self) -> list[Stage]:
        return [Stage("train", self.setup.steps, self.update, before=self.estimate)]

    def estimate(self, data: DataView) -> None:
        source, target = (
            data.source(density_ratio.coarse, "train"),
            data.target(density_ratio.coarse, "train"),
        )
        ratios = density_ratio.log_ratios(source.x, target)
        weights = ratios.weights**self.power
        self.weights.copy_(torch.from_numpy(weights / weights.mean()).float())
        self.uncovered.fill_(ratios.uncovered)

    def sampling_weights(self) -> Tensor | None:
        return self.weights if self.resample else None

    def loss(self, batch: Batch) -> Tensor:
        losses = self.task.losses(self(batch.x), batch.y)
        return (losses if self.resample else losses * self.weights[batch.index]).mean()

    def findings(self) -> dict[str, Any]:
        size = density_ratio.effective_size(self.weights.double().cpu().numpy())
        uncovered = self.uncovered.item()
        findings: dict[str, Any] = {"effective_sample_size": size, "uncovered": uncovered}
        if uncovered > 0.5 or size < 0.01 * len(self.weights):
            findings["warning"] = "the source does not cover the target, so weighting cannot help."
        return findings
