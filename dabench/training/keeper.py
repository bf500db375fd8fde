"""Holds on to the weights of the checkpoints that a run's rules may yet choose."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from dabench.records.job import Job
from dabench.records.run import Metric, Run
from dabench.selection.base import SOURCE_VALIDATION, Rule
from dabench.selection.choose import Keep, Lookup, choose
from dabench.training.history import History

Weights = dict[str, Tensor]


@dataclass
class Keeper:
    """Asks the same selection that reports use, of the checkpoints so far.

    Args:
        measures: what the run takes at every checkpoint.
        keep: whose choice of weights the user gets, if any.
        lookup: finds the leave-out runs that this rule may read.
    """

    job: Job
    metric: Metric
    measures: frozenset[str]
    keep: Keep | None = None
    lookup: Lookup = lambda job: None
    snapshots: dict[int, Weights] = field(default_factory=dict)
    """By the checkpoint's index."""

    def update(self, algorithm: nn.Module, history: History, final: bool) -> None:
        """After a checkpoint: copy its weights if they may be wanted, and drop any that cannot."""
        newest, wanted = len(history.steps) - 1, set()
        # Even the last checkpoint's run can still diverge, when its target is scored.
        for whole in {False, final}:
            wanted.add(self.kept(history, whole))
            if "test" not in self.measures:  # The target is scored there afterwards.
                wanted.add(self.best_validated(history, whole))
        if final and self.keep:  # An oracle's score is still to be taken.
            wanted.add(newest)
        self.snapshots = {i: weights for i, weights in self.snapshots.items() if i in wanted}
        if newest in wanted:
            self.snapshots[newest] = {k: v.clone() for k, v in algorithm.state_dict().items()}

    def best_validated(self, history: History, whole: bool) -> int | None:
        """The index of the checkpoint with the best source validation."""
        is_measured = "source_val" in self.measures
        return self._chosen(SOURCE_VALIDATION, history, whole) if is_measured else None

    def kept(self, history: History, whole: bool) -> int | None:
        """The index of the checkpoint whose weights the user gets."""
        if not self.keep:
            return None
        if self.keep.step in history.steps:
            return history.steps.index(self.keep.step)
        return self._chosen(self.keep.rule, history, whole)

    def _chosen(self, rule: Rule, history: History, whole: bool) -> int | None:
        curves = {name: np.array(curve, float) for name, curve in history.curves.items()}
        # A run that is not whole has no final checkpoint, just as one that diverged.
        run = Run(
            job=self.job,
            path=Path(),
            drawn={},
            steps=np.array(history.steps),
            curves=curves,
            measures=self.measures,
            metric=self.metric,
            diverged=not whole,
        )
        choice = choose(rule, [run], self.lookup)
        return choice.index if choice else None
