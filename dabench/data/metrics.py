"""The official metrics of WILDS."""

from collections.abc import Mapping

import numpy as np

from dabench.data.tasks import Classification, Regression

Meta = Mapping[str, np.ndarray]


def by_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean within each group that is present."""
    numbers = np.unique(groups, return_inverse=True)[1]
    return np.bincount(numbers, values) / np.bincount(numbers)


class MacroF1(Classification):
    metric = "macro-F1"

    def score(self, predicted: np.ndarray, y: np.ndarray, meta: Meta) -> float:
        from sklearn.metrics import f1_score

        return float(f1_score(y, predicted, labels=np.unique(y), average="macro"))


class WorstRegion(Classification):
    metric = "worst-region accuracy"

    def score(self, predicted: np.ndarray, y: np.ndarray, meta: Meta) -> float:
        named = meta["region"] != "Other"
        return float(by_group((predicted == y)[named], meta["region"][named]).min())


class WorstGroup(Classification):
    """The groups overlap: each identity that a comment mentions, crossed with its label."""

    metric = "worst-group accuracy"

    def score(self, predicted: np.ndarray, y: np.ndarray, meta: Meta) -> float:
        scores = [by_group((predicted == y)[rows], y[rows]) for rows in meta.values() if rows.any()]
        return float(np.concatenate(scores).min())


class TenthPercentile(Classification):
    metric = "10th-percentile accuracy over users"

    def score(self, predicted: np.ndarray, y: np.ndarray, meta: Meta) -> float:
        return float(np.percentile(by_group(predicted == y, meta["user"]), 10))


class WorstPearson(Regression):
    metric = "worse of urban and rural Pearson r"
    higher_is_better = True

    def __init__(self, classes: None = None) -> None:
        pass

    def score(self, predicted: np.ndarray, y: np.ndarray, meta: Meta) -> float:
        groups = [meta["urban"] == kind for kind in np.unique(meta["urban"])]
        with np.errstate(invalid="ignore", divide="ignore"):
            scores = [np.corrcoef(predicted[rows], y[rows])[0, 1] for rows in groups]
        # A constant prediction has no correlation with anything.
        return float(np.nan_to_num(scores).min())
