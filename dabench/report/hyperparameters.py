"""A figure of the score against each searched hyperparameter."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dabench.errors import count
from dabench.overrides import typed
from dabench.records.job import heading_of
from dabench.records.run import Run
from dabench.report import drawing
from dabench.report.curves import source_validation
from dabench.report.drawing import Palette
from dabench.report.groups import Group
from dabench.report.results import DatasetResults, not_average
from dabench.selection.choose import Choice

SCORES: dict[str, Callable[[Choice], float]] = {
    "test": Choice.score,
    "source_validation": lambda choice: source_validation(choice.run)[choice.index],
}
Points = list[tuple[Any, float]]
"""A hyperparameter's value, and the score with it."""


def hyperparameters(
    dataset: DatasetResults, title: str, palette: Palette, score: str = "test"
) -> Figure | None:
    """A point for each draw of each trial, in a panel for each value that the draws differ in.

    Args:
        score: one of `SCORES`. It is read at the checkpoint that the rule selects in each run.

    Returns:
        None if nothing was searched.
    """
    points: dict[str, dict[str, Points]] = defaultdict(dict)
    unscored = 0
    for group in dataset.groups:
        draws = _draws(dataset, group, SCORES[score])
        scored = [(run, value) for run, value in draws if math.isfinite(value)]
        unscored += len(draws) - len(scored)
        for key in dict.fromkeys(key for run, _ in scored for key in run.drawn):
            if len({repr(run.drawn.get(key)) for run, _ in scored}) > 1:
                points[key][group.label] = [(run.drawn.get(key), value) for run, value in scored]
    if not points:
        return None
    columns = dataset.columns
    where = f"target {columns[0]}" if len(columns) == 1 else f"mean of {len(columns)} targets"
    title = f"{title}\nEach draw at its selected checkpoint, {where}"
    title += f" ({count(unscored, 'draw')} with no score left out)" * bool(unscored)
    canvas, axes = drawing.panels(len(points), title, sharey=True)
    for axis, (key, rows) in zip(axes, points.items(), strict=True):
        _scatter(axis, rows, palette)
        axis.set_xlabel(key)
    name = drawing.score_name(dataset.metric)
    canvas.supylabel(f"{score.replace('_', ' ')} {name}", fontsize=10)
    drawn = {label for rows in points.values() for label in rows}
    return drawing.add_legend(canvas, {k: colour for k, colour in palette.items() if k in drawn})


def _draws(
    dataset: DatasetResults, group: Group, score: Callable[[Choice], float]
) -> list[tuple[Run, float]]:
    """A run of each draw of each trial, and the mean over the targets.

    That is NaN where a target is lacking, since a mean of the easy ones would flatter the draw.
    """
    cells = (dataset.cells.get((group.label, heading)) for heading in dataset.columns)
    scores = {
        choice.run: score(choice)
        for cell in filter(None, cells)
        for own in cell.contenders.values()
        for choice in own
    }
    draws: dict[tuple[int, int], list[Run]] = defaultdict(list)
    for run in group.runs.values():
        job, (target, *others) = run.job, run.job.held_out
        heading = not_average(heading_of(job.config.data, job.sources, target))
        if not others and heading in dataset.columns:
            draws[job.trial, job.draw].append(run)
    size = len(dataset.columns)
    return [
        (
            runs[0],
            sum(scores.get(run, math.nan) for run in runs) / size
            if len(runs) == size
            else math.nan,
        )
        for runs in draws.values()
    ]


def _scatter(axis: Axes, rows: dict[str, Points], palette: Palette) -> None:
    values = [x for own in rows.values() for x, _ in own if x is not None]
    is_numeric = all(type(x) in (int, float) for x in values)
    for label, own in rows.items():
        # A default that follows another key has no place on a line of numbers.
        placed = [
            (x if is_numeric else typed(x), y) for x, y in own if x is not None or not is_numeric
        ]
        axis.plot(*zip(*placed, strict=True), "o", color=palette[label], markersize=4, alpha=0.75)
    axis.tick_params(labelsize=8)
    if is_numeric:
        axis.locator_params(axis="x", nbins=4)
        drawing.fit_scale(axis, "x", values, ratio=10)
