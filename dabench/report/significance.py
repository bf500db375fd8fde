"""Paired t-tests of rows against a baseline, with Holm's correction across the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

ALPHA = 0.05


@dataclass
class Comparison:
    """A row's mean `difference` from the baseline. With one trial there is no more to say."""

    difference: float
    is_gain: bool
    interval: tuple[float, float] | None = None
    """Student's, at 1 − `ALPHA`, for this row alone."""
    p: float | None = None
    p_holm: float | None = None

    @property
    def is_significant(self) -> bool:
        """After the correction."""
        return self.p_holm is not None and self.p_holm < ALPHA


def compare(
    scores: Mapping[str, Mapping[int, float]], baseline: str, higher_is_better: bool
) -> dict[str, Comparison]:
    """From each row's scores by trial. Rows share a trial's splits and draws, so trials pair up."""
    found, theirs = {}, scores.get(baseline, {})
    for row, own in scores.items():
        if row != baseline and (trials := sorted(own.keys() & theirs.keys())):
            found[row] = _test([own[trial] - theirs[trial] for trial in trials], higher_is_better)
    tested = [(one, one.p) for one in found.values() if one.p is not None]
    for (one, _), corrected in zip(tested, holm([p for _, p in tested]), strict=True):
        one.p_holm = corrected
    return found


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment: the k-th smallest of m counts m − k + 1 times."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.asarray(p_values, float)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return adjusted.tolist()


def _test(differences: list[float], higher_is_better: bool) -> Comparison:
    from scipy.special import stdtr, stdtrit  # `scipy.stats` takes a second to import.

    # Equal scores can differ in their last bits, and t does not depend on the scale.
    rounded = np.round(differences, 10)
    mean, freedom = float(rounded.mean()), len(differences) - 1
    found = Comparison(mean, (mean > 0) == higher_is_better)
    if freedom and not np.ptp(rounded):
        # Scores are discrete, so differences can tie by chance, and t would then be infinite.
        # The sign test takes its place.
        found.p = 0.5**freedom if mean else 1.0
    elif freedom:
        error = float(rounded.std(ddof=1)) / len(differences) ** 0.5
        half = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
        found.interval = (mean - half, mean + half)
        found.p = float(2 * stdtr(freedom, -abs(mean) / error))
    return found
