"""What is predicted, how a prediction is penalised, and how it is scored."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


class Task:
    """Subclass this for another kind of output or another metric."""

    outputs: int
    """The width of the head."""
    metric = "accuracy"
    higher_is_better = True
    scale = 100.0
    """Tables print the score times this."""

    def losses(self, outputs: Tensor, y: Tensor) -> Tensor:
        """One loss for each example."""
        raise NotImplementedError

    def loss(self, outputs: Tensor, y: Tensor) -> Tensor:
        """The mean of `losses`."""
        return self.losses(outputs, y).mean()

    def predictions(self, outputs: Tensor) -> Tensor:
        """One for each example, from batch × `outputs`."""
        raise NotImplementedError

    def score(self, predicted: np.ndarray, y: np.ndarray, meta: Mapping[str, np.ndarray]) -> float:
        """The metric of a whole split; `meta` holds the domain's columns for those examples."""
        raise NotImplementedError


class Classification(Task):
    """One class for each example. `classes` is their number, or their names."""

    def __init__(self, classes: int | list[str]) -> None:
        self.classes = list(map(str, range(classes))) if isinstance(classes, int) else classes
        self.outputs = len(self.classes)

    def losses(self, outputs: Tensor, y: Tensor) -> Tensor:
        """The cross-entropies."""
        return F.cross_entropy(outputs, y, reduction="none")

    def predictions(self, outputs: Tensor) -> Tensor:
        """The class numbers."""
        return outputs.argmax(dim=1)

    def score(self, predicted: np.ndarray, y: np.ndarray, meta: Mapping[str, np.ndarray]) -> float:
        """The accuracy, as a fraction."""
        return float(np.mean(predicted == y))


class Regression(Task):
    """One number for each example."""

    outputs = 1
    metric = "mean squared error"
    higher_is_better = False
    scale = 1.0

    def losses(self, outputs: Tensor, y: Tensor) -> Tensor:
        """The squared errors."""
        return torch.square(outputs[:, 0] - y)

    def predictions(self, outputs: Tensor) -> Tensor:
        """The single output."""
        return outputs[:, 0]

    def score(self, predicted: np.ndarray, y: np.ndarray, meta: Mapping[str, np.ndarray]) -> float:
        """The mean squared error."""
        return float(np.mean(np.square(predicted - y)))
