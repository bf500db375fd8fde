"""The one training loop, for every setting and every algorithm."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor

from dabench.algorithms.base import Algorithm, Stage, Stats
from dabench.data.batch import DataView
from dabench.selection.base import is_blind
from dabench.training.evaluation import Diverged, Evaluator
from dabench.training.graphs import Graphed
from dabench.training.inputs import RunData
from dabench.training.sampler import BatchSampler
from dabench.training.state import History, Weights


@dataclass
class Loop:
    algorithm: Algorithm
    data: RunData
    evaluator: Evaluator
    measures: frozenset[str]
    """Taken at every checkpoint of the last stage."""
    graphs: bool = False
    history: History = field(default_factory=History)
    snapshots: dict[int, Weights] = field(default_factory=dict)
    keep: Callable[[History, bool], int | None] | None = None
    """Given the history, and whether it is whole, the checkpoint whose weights to hold on to."""
    on_checkpoint: Callable[[dict[str, float]], None] | None = None

    def run(self) -> None:
        history, stages = self.history, self.algorithm.stages()
        try:
            while history.stage < len(stages):
                done = sum(stage.steps for stage in stages[: history.stage])
                self._stage(stages[history.stage], done, history.stage == len(stages) - 1)
                history.stage, history.step = history.stage + 1, 0
            self._score_target(len(history.rows) - 1, "test", "target_val")
        except Diverged:
            history.diverged = True
        if history.best is not None and history.best in self.snapshots:
            self.algorithm.load_state_dict(self.snapshots[history.best])
            try:
                self._score_target(history.best, "test")
            except Diverged:
                history.diverged = True

    def _stage(self, stage: Stage, done: int, selectable: bool) -> None:
        algorithm, history = self.algorithm, self.history
        if history.step == 0:
            self._visit(stage.before)
        if not stage.update or not stage.steps:
            if selectable:
                self._measure(max(done - 1, 0), final=True)
            return
        every = self.data.job.values["eval_every"]
        with closing(BatchSampler(self.data, history.stage, algorithm.sampling_weights())) as feed:
            update = stage.update

            def step(*drawn: Tensor) -> Stats:
                return update(feed.assemble(*drawn))

            stepper = Graphed(step, lambda: algorithm.phase) if self.graphs else step
            while history.step < stage.steps:
                last = min(math.ceil(history.step / every) * every, stage.steps - 1)
                with self._timing("train"):
                    stats = self._train(stepper, feed, range(history.step, last + 1), stage.steps)
                history.step = last + 1
                history.stats.append({"step": done + last, **stats})
                if not all(map(math.isfinite, stats.values())):
                    raise Diverged
                self._visit(stage.at_checkpoint)
                row = self._measure(done + last, history.step == stage.steps) if selectable else {}
                if self.on_checkpoint:
                    self.on_checkpoint(history.stats[-1] | row)

    def _visit(self, hook: Callable[[DataView], None] | None) -> None:
        if hook:
            with self._timing("evaluate"), self.evaluator.reading():
                hook(self.evaluator)

    def _train(
        self, stepper: Callable[..., Stats], feed: BatchSampler, steps: range, length: int
    ) -> dict[str, float]:
        """The device is waited for once, at the end, for the mean of each statistic."""
        algorithm = self.algorithm
        totals: Stats = {}
        counts: Counter[str] = Counter()
        for step in steps:
            algorithm.progress.fill_(step / length)
            for optimiser in algorithm.optimisers.values():
                optimiser.set_progress(step, length)
            algorithm.before_step(step)
            for name, value in stepper(*feed.draw(step)).items():
                totals[name] = totals.get(name, 0) + value.detach()
                counts[name] += 1
        return {name: float(total) / counts[name] for name, total in totals.items()}

    def _measure(self, step: int, final: bool) -> dict[str, float]:
        history = self.history
        row = self._take(sorted(self.measures))
        history.steps.append(step)
        history.rows.append(row)
        index = len(history.rows) - 1
        if "source_val" in self.measures and self._is_best(index, final):
            history.best = index
        if self.keep and self.keep(history, final) == index:
            history.kept = index
        # With the target scored at every checkpoint, the best one need not be visited again.
        revisited = "test" not in self.measures or self.keep
        wanted = {history.kept, history.best if revisited else None}
        self.snapshots = {i: weights for i, weights in self.snapshots.items() if i in wanted}
        if index in wanted:
            self.snapshots[index] = {k: v.clone() for k, v in self.algorithm.state_dict().items()}
        return row

    def _is_best(self, index: int, final: bool) -> bool:
        best, setting = self.history.best, self.data.job.recipe.setting
        if best is None or self._validation(index) > self._validation(best):
            return True
        return final and is_blind(map(self._validation, range(index + 1)), setting)

    def _validation(self, index: int) -> float:
        scores = [v for k, v in self.history.rows[index].items() if k.startswith("source_val/")]
        mean = float(np.mean(scores) * (1 if self.algorithm.task.higher_is_better else -1))
        return -math.inf if math.isnan(mean) else mean

    def _score_target(self, index: int, *measures: str) -> None:
        if len(self.data.job.held_out) == 1:
            row = self.history.rows[index]
            taken = {name.partition("/")[0] for name in row}
            row |= self._take([measure for measure in measures if measure not in taken])

    def _take(self, measures: list[str]) -> dict[str, float]:
        with self._timing("evaluate"), self.evaluator.reading():
            return {k: v for name in measures for k, v in self.evaluator.measure(name).items()}

    @contextmanager
    def _timing(self, activity: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        seconds = self.history.seconds
        seconds[activity] = seconds.get(activity, 0.0) + time.perf_counter() - start
