"""A report's figures."""

import math
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dabench.report import budget
from dabench.report.results import AVERAGE, Cell, DatasetResults, RuleResults

matplotlib.rcParams["text.parse_math"] = False  # A `$` in a user's name is a `$`.


def figure(rows: int, columns: int, title: str, **sharing: Any) -> tuple[Figure, Any]:
    """A titled figure, and its rows × columns axes."""
    canvas = Figure((max(4.2 * columns, 6.5), 3.4 * rows + 0.5), layout="constrained")
    canvas.suptitle(title, fontsize=11)
    return canvas, canvas.subplots(rows, columns, squeeze=False, **sharing)


def colours(count: int) -> list[Any]:
    """So many colours that can be told apart."""
    if count <= 20:
        pairs = matplotlib.colormaps["tab20"]
        return [pairs(2 * (n % 10) + n // 10) for n in range(count)]
    return list(matplotlib.colormaps["turbo"](np.linspace(0, 1, count)))


def charts(results: RuleResults) -> Iterator[Figure]:
    """Each dataset's figures for the HTML page."""
    for dataset in results.datasets:
        title = f"{dataset.label}, {results.rule.title(results.setting)}"
        yield scores(dataset, title)
        if any(len(budget.curve(dataset, group)) > 1 for group in dataset.groups):
            yield by_draws(dataset, title)
        yield learning_curves(dataset, title)


def scores(dataset: DatasetResults, title: str) -> Figure:
    """Each row's mean, and its trials."""
    canvas, axes = figure(1, 1, title)
    canvas.set_figheight(1.4 + 0.25 * len(dataset.groups))
    for place, (group, colour) in enumerate(_coloured(dataset)):
        cell = dataset.cells[group.label, AVERAGE]
        axes[0, 0].plot(list(cell.scores.values()), [place] * len(cell.scores), ".", color=colour)
        axes[0, 0].plot([cell.mean or np.nan], [place], "|", color="black", markersize=12)
    labels = [group.label for group in dataset.groups]
    axes[0, 0].set_yticks(range(len(labels)), labels)
    axes[0, 0].set(xlabel="test score in each trial, and its mean", ylim=(len(labels) - 0.5, -0.5))
    return canvas


def by_draws(dataset: DatasetResults, title: str) -> Figure:
    """Each row's expected score against the number of draws."""
    canvas, axes = figure(1, 1, title)
    for group, colour in _coloured(dataset):
        curve = budget.curve(dataset, group)
        axes[0, 0].plot(range(1, len(curve) + 1), curve, ".-", color=colour)
    axes[0, 0].set(xlabel="hyperparameter draws", ylabel="expected test score")
    axes[0, 0].xaxis.set_major_locator(MaxNLocator(integer=True))
    return _with_legend(canvas, axes, dataset)


def learning_curves(dataset: DatasetResults, title: str) -> Figure:
    """The validation curves of each column's winning runs."""
    across = min(len(dataset.columns), 3)
    down = math.ceil(len(dataset.columns) / across)
    canvas, axes = figure(down, across, f"{title}: the winning runs")
    for axis, heading in zip(axes.flat, dataset.columns, strict=False):
        for group, colour in _coloured(dataset):
            curve = _validation(dataset.cells.get((group.label, heading)))
            axis.plot(*curve, ".-", color=colour, markersize=2, linewidth=1)
        axis.set(title=f"target {heading}", xlabel="step", ylabel="source validation")
    for axis in axes.flat[len(dataset.columns) :]:
        axis.set_visible(False)
    return _with_legend(canvas, axes, dataset)


def _validation(cell: Cell | None) -> tuple[Any, Any]:
    """The mean over source domains and trials, as far as every winner got."""
    runs = [choice.run for choice in cell.winners.values()] if cell else []
    if not runs:
        return [], []
    length = min(len(run.steps) for run in runs)
    curves = [
        c[:length] for run in runs for k, c in run.curves.items() if k.startswith("source_val/")
    ]
    return runs[0].steps[:length], np.mean(curves, axis=0) * runs[0].metric.scale


def _coloured(dataset: DatasetResults) -> Iterator[tuple[Any, Any]]:
    return zip(dataset.groups, colours(len(dataset.groups)), strict=True)


def _with_legend(canvas: Figure, axes: Any, dataset: DatasetResults) -> Figure:
    labels = [group.label for group in dataset.groups]
    canvas.legend(
        axes[0, 0].lines,
        labels,
        loc="outside lower center",
        ncols=min(len(labels), 5),
        fontsize=8,
        frameon=False,
    )
    canvas.set_figheight(canvas.get_figheight() + 0.2 * math.ceil(len(labels) / 5))
    return canvas
