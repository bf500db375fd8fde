"""Density ratios from a domain classifier that never scores an example that it trained on."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional as F

FOLDS = 3
MOST_FITTED = 2000
FEW_DIMENSIONS = 8


@dataclass(frozen=True)
class LogRatios:
    """log p_target(x) / p_source(x), at each example of either domain."""

    source: np.ndarray
    target: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """Of the source examples, with mean 1."""
        weights = np.exp(self.source - self.source.max())
        return weights / weights.mean()

    @property
    def uncovered(self) -> float:
        """The fraction of the target that lies where the source is over 20 times as sparse."""
        return float(np.mean(self.target > np.log(20)))

    @property
    def error(self) -> float:
        """The classifier's held-out error, with the two domains counting equally."""
        return float((np.mean(self.source > 0) + np.mean(self.target <= 0)) / 2)


def log_ratios(source: Tensor, target: Tensor) -> LogRatios:
    """From a cross-fitted logistic regression on two sets of vectors, each examples × width."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import PolynomialFeatures, StandardScaler

    x = np.concatenate([source.float().cpu().numpy(), target.float().cpu().numpy()])
    if x.shape[1] <= FEW_DIMENSIONS:  # Then the ratio of any two Gaussians is within reach.
        x = PolynomialFeatures(2, include_bias=False).fit_transform(x - x.mean(axis=0))
    x = StandardScaler().fit_transform(x)
    is_target = np.arange(len(x)) >= len(source)
    shuffled = np.random.RandomState(0).permutation(len(x))
    sides = [shuffled[is_target[shuffled] == side] for side in (False, True)]
    logs = np.zeros(len(x))
    for fold in range(FOLDS):
        held = np.concatenate([rows[fold::FOLDS] for rows in sides])
        fitted = [np.delete(rows, np.s_[fold::FOLDS])[:MOST_FITTED] for rows in sides]
        if len(held) and all(map(len, fitted)):
            rows = np.concatenate(fitted)
            # Wide inputs would be told apart by chance alone, without more shrinkage.
            classifier = LogisticRegression(C=min(10.0, 20 / x.shape[1]), max_iter=1000, tol=1e-3)
            odds = classifier.fit(x[rows], is_target[rows]).decision_function(x[held])
            # The odds also count how many examples each side brought.
            logs[held] = odds + np.log(len(fitted[0]) / len(fitted[1]))
    return LogRatios(logs[~is_target], logs[is_target])


def coarse(x: Tensor) -> Tensor:
    """What a domain classifier reads of an input: a vector as it is, an image at 8×8."""
    if x.ndim == 4:  # Apple's GPUs pool only to a size that divides the image's.
        x = F.adaptive_avg_pool2d(x.cpu() if x.is_mps else x, 8).to(x.device)
    return x.flatten(1)


def effective_size(weights: np.ndarray) -> float:
    """How many equally weighted examples these weights are worth (Kish)."""
    return float(weights.sum() ** 2 / np.square(weights).sum())
