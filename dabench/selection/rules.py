"""The shipped rules.

A rule scores the candidates of one trial: a row for each checkpoint of each draw, with `draw`,
`step`, `final` and the measures that the rule declares. Higher is better, and NaN is no candidate.
A user's rule gets a DataFrame. These get its columns, which spares every worker importing pandas.
"""

from collections.abc import Mapping

import numpy as np

Candidates = Mapping[str, np.ndarray]


def training_domain(candidates: Candidates) -> np.ndarray:
    """The mean of the sources' validation scores."""
    return candidates["source_val"]


def leave_one_domain_out(candidates: Candidates) -> np.ndarray:
    """The mean of each source's score in the run that also held it out."""
    return candidates["left_out"]


def oracle(candidates: Candidates) -> np.ndarray:
    """One look at the target for each draw, so no early stopping."""
    return np.where(candidates["final"], candidates["target_val"], np.nan)


def last(candidates: Candidates) -> np.ndarray:
    """The last checkpoint of a run that reached its end."""
    return np.where(candidates["final"], candidates["step"], np.nan)


def highest(candidates: Candidates) -> np.ndarray:
    """The rule's one measure, as it is."""
    return candidates[next(name for name in candidates if name not in ("draw", "step", "final"))]
