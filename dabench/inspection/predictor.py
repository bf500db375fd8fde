"""A trained model with all that stands in front of it."""

from typing import Any

from torch import Tensor, nn

from dabench.algorithms.base import Algorithm
from dabench.data import structures
from dabench.data.base import Dataset
from dabench.data.tasks import Classification
from dabench.plugins.importer import Importer
from dabench.training.frozen import FrozenFeatures


class Predictor(nn.Module):
    """The dataset's preprocessing, any frozen backbone, and the algorithm.

    Attributes:
        classes: the name of each output; empty unless the task is classification.
    """

    def __init__(self, algorithm: Algorithm, dataset: Dataset, importer: Importer) -> None:
        super().__init__()
        self.backbone: nn.Module = nn.Identity()
        if isinstance(dataset, FrozenFeatures):
            with importer.active():
                self.backbone, dataset = dataset.backbone, dataset.images
        self.algorithm, self._dataset, self._importer = algorithm, dataset, importer
        self.classes = (
            list(algorithm.task.classes) if isinstance(algorithm.task, Classification) else []
        )
        self.eval()

    def forward(self, raw: Any) -> Tensor:
        """The outputs, batch × outputs, for a batch of raw inputs from the target."""
        with self._importer.active():
            stored = structures.to_device(
                self._dataset.from_raw(raw), self.algorithm.progress.device
            )
            return self.algorithm(self.backbone(self._dataset.transform(stored, train=False)))
