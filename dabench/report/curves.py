"""Figures of scores and loss terms over the steps of training."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dabench.records.run import Run, read_stats
from dabench.report import drawing
from dabench.report.drawing import Palette
from dabench.report.results import Cell, DatasetResults

Curve = tuple[np.ndarray, np.ndarray]
"""Steps, and a value at each."""
_SPLITS = {
    "source_train": "source training",
    "source_val": "source validation",
    "target_val": "target validation",
    "test": "test",
}


def of_run(run: Run, title: str) -> Figure:
    """One run's scores, each of its loss terms, and any other measure that it took."""
    scores, others = {}, list(loss_terms(run).items())
    for name, values in run.metric.scaled(run.curves).items():
        split, _, domain = name.partition("/")
        if split in _SPLITS:
            label = run.job.config.data.domains.get(domain, domain)
            scores[f"{_SPLITS[split]}: {label}"] = (run.steps, values)
        else:
            others.append((name.rpartition(".")[2], (run.steps, values)))
    canvas, (first, *rest) = drawing.panels(1 + len(others), title)
    shown = dict(zip(scores, drawing.colours(len(scores)), strict=True))
    for label, curve in scores.items():
        # The target is scored at few checkpoints, and a line would invent the others.
        first.plot(*curve, "o-" if np.isnan(curve[1]).any() else ".-", color=shown[label])
    first.set(title=drawing.score_name(run.metric), xlabel="step")
    for axis, (name, curve) in zip(rest, others, strict=True):
        _term(axis, name, {name: curve}, {name: "black"})
    return drawing.add_legend(canvas, shown) if shown else canvas


def loss_terms(run: Run) -> dict[str, Curve]:
    """Each term's means between checkpoints, in the stages that have it."""
    stats = read_stats(run)
    return {name: (stats["step"], values) for name, values in stats.items() if name != "step"}


def source_validation(run: Run) -> np.ndarray:
    """At each checkpoint, the mean over the sources as tables have scores; NaN if not taken."""
    curves = [curve for name, curve in run.curves.items() if name.startswith("source_val/")]
    return np.mean(curves or [np.full(len(run.steps), np.nan)], axis=0) * run.metric.scale


def validation(dataset: DatasetResults, title: str, palette: Palette) -> Figure:
    """The validation curves of each column's winning runs."""
    canvas, axes = drawing.panels(len(dataset.columns), f"{title}: the winning runs")
    name = drawing.score_name(dataset.metric)
    shown = {group.label: palette[group.label] for group in dataset.groups}
    for axis, heading in zip(axes, dataset.columns, strict=True):
        for label, colour in shown.items():
            curve = _validation(dataset.cells.get((label, heading)))
            axis.plot(*curve, ".-", color=colour, markersize=2, linewidth=1)
        axis.set(title=f"target {heading}", xlabel="step")
    canvas.supylabel(f"source validation {name}", fontsize=10)
    return drawing.add_legend(canvas, shown)


def losses(dataset: DatasetResults, title: str, palette: Palette) -> Figure | None:
    """The loss terms of each row's first winning run; None if no such run stored any."""
    terms: dict[str, dict[str, Curve]] = defaultdict(dict)
    shown = {}
    for group in dataset.groups:
        cells = ((h, dataset.cells.get((group.label, h))) for h in dataset.columns)
        winners = ((h, won.run) for h, cell in cells if cell for won in cell.winners.values())
        if first := next(winners, None):
            label = f"{group.label} (target {first[0]}, trial {first[1].job.trial})"
            for name, curve in loss_terms(first[1]).items():
                terms[name][label], shown[label] = curve, palette[group.label]
    if not terms:
        return None
    canvas, axes = drawing.panels(len(terms), f"{title}: loss terms of one winning run")
    for axis, (name, curves) in zip(axes, terms.items(), strict=True):
        _term(axis, name, curves, shown)
    return drawing.add_legend(canvas, shown)


def _term(axis: Axes, name: str, curves: Mapping[str, Curve], palette: Palette) -> None:
    for label, curve in curves.items():
        axis.plot(*curve, ".-", color=palette[label], markersize=3, linewidth=1)
    drawing.fit_scale(axis, "y", [y for _, values in curves.values() for y in values], ratio=100)
    axis.set(title=name, xlabel="step")


def _validation(cell: Cell | None) -> tuple[Any, Any]:
    """The mean over source domains and trials, as far as every winner got."""
    runs = [choice.run for choice in cell.winners.values()] if cell else []
    length = min((len(run.steps) for run in runs), default=0)
    curves = [source_validation(run)[:length] for run in runs]
    return (runs[0].steps[:length], np.mean(curves, axis=0)) if runs else ([], [])
