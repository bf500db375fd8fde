"""Applies a rule to the runs of one trial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dabench.config.recipe import Job
from dabench.errors import UserError
from dabench.records.plan import helper_places
from dabench.records.run import Run
from dabench.selection.base import SCORES, Rule, is_blind

Lookup = Callable[[Job], Run | None]
"""Finds the helper runs that leave-one-domain-out reads."""


@dataclass(frozen=True)
class Choice:
    run: Run
    index: int
    criterion: float

    @property
    def step(self) -> int:
        return int(self.run.steps[self.index])

    def score(self, domain: str | None = None) -> float:
        curve = self.run.curves[f"test/{domain or self.run.job.held_out[0]}"]
        return float(curve[self.index]) * self.run.metric.scale


def helpers_of(job: Job) -> dict[str, Job]:
    places = helper_places(job.recipe, job.sources, job.held_out[0])
    return {name: Job(job.recipe, *place, job.trial, job.draw) for name, place in places.items()}


def supports(rule: Rule, run: Run, lookup: Lookup) -> bool:
    if not rule.needs <= run.measures:
        return False
    return not rule.needs_helpers or all(map(lookup, helpers_of(run.job).values()))


def choose(rule: Rule, runs: Sequence[Run], lookup: Lookup) -> Choice | None:
    return best(best_of_each(rule, runs, lookup))


def best(choices: Sequence[Choice]) -> Choice | None:
    """As published, a tie between draws goes to the highest."""
    return max(choices, key=lambda choice: (choice.criterion, choice.run.job.draw), default=None)


def best_of_each(rule: Rule, runs: Sequence[Run], lookup: Lookup) -> list[Choice]:
    """Each run's best checkpoint. The rule never sees a test score."""
    runs = [run for run in runs if len(run.steps)]
    if not runs:
        return []
    tables = [_columns(rule, run, lookup) for run in runs]
    frame = pd.DataFrame({name: np.concatenate([t[name] for t in tables]) for name in tables[0]})
    criterion = rule.registry.load(rule.entry["_target_"])
    try:
        values = pd.Series(criterion(frame, **rule.entry.arguments)).reindex(frame.index)
    except KeyError as error:
        raise UserError(
            f"selection={rule.name} reads {error}, which is not among its `measures`"
        ) from error
    ends = np.cumsum([len(run.steps) for run in runs])
    return [
        Choice(run, _best_index(run, own), float(np.nanmax(own)))
        for run, own in zip(runs, np.split(values.to_numpy(float), ends[:-1]), strict=True)
        if not np.isnan(own).all()
    ]


def _best_index(run: Run, criteria: np.ndarray) -> int:
    """As published, a tie between steps goes to the earliest."""
    if not run.diverged and is_blind(criteria, run.job.recipe.setting):
        return len(criteria) - 1
    return int(np.nanargmax(criteria))


def _columns(rule: Rule, run: Run, lookup: Lookup) -> dict[str, np.ndarray]:
    final = np.zeros(len(run.steps), bool)
    final[-1] = not run.diverged
    columns = {"draw": np.full(len(final), run.job.draw), "step": run.steps, "final": final}
    sign = 1 if run.metric.higher_is_better else -1
    for measure in rule.measures:
        if measure not in SCORES:
            columns[measure.rpartition(".")[2]] = run.curves[measure]
            continue
        if measure == "left_out":
            curves = _left_out(run, lookup)
        else:
            curves = {k: v for k, v in run.curves.items() if k.startswith(f"{measure}/")}
        if measure == "target_val" and not curves:  # A run that diverged was never scored there.
            curves = {f"target_val/{run.job.held_out[0]}": np.full(len(final), np.nan)}
        columns[measure] = sign * np.mean(list(curves.values()), axis=0)
        columns |= {name: sign * curve for name, curve in curves.items()}
    return columns


def _left_out(run: Run, lookup: Lookup) -> dict[str, np.ndarray]:
    curves = {}
    for domain, job in helpers_of(run.job).items():
        curve = np.full(len(run.steps), np.nan)
        if (helper := lookup(job)) and len(helper.steps):
            _, here, there = np.intersect1d(run.steps, helper.steps, True, return_indices=True)
            curve[here] = helper.curves[f"test/{domain}"][there]
        curves[f"left_out/{domain}"] = curve
    return curves
