"""The shipped rules.

A rule scores the candidates of one trial: a row for each checkpoint of each draw, with `draw`,
`step`, `final` and the measures that the rule declares. Higher is better, and NaN is no candidate.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def training_domain(candidates: pd.DataFrame) -> pd.Series:
    return candidates["source_val"]


def leave_one_domain_out(candidates: pd.DataFrame) -> pd.Series:
    return candidates["left_out"]


def oracle(candidates: pd.DataFrame) -> pd.Series:
    """One look at the target for each draw, so no early stopping."""
    return candidates["target_val"].where(candidates["final"])


def last(candidates: pd.DataFrame) -> pd.Series:
    return candidates["step"].where(candidates["final"])


def highest(candidates: pd.DataFrame) -> pd.Series:
    """The rule's one measure, as it is."""
    return candidates.iloc[:, 3]
