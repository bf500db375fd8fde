"""What all figures share: their frame, colours, scales and legend."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from dabench.records.run import Metric
from dabench.report.results import RuleResults

matplotlib.rcParams["text.parse_math"] = False  # A `$` in a user's name is a `$`.

Palette = Mapping[str, Any]
"""A colour for each label."""


def figure(rows: int, columns: int, title: str, **sharing: Any) -> tuple[Figure, Any]:
    """A titled figure, and its rows × columns axes."""
    canvas = Figure((max(4.2 * columns, 6.5), 3.4 * rows + 0.5), layout="constrained")
    canvas.suptitle(title, fontsize=11, wrap=True)
    return canvas, canvas.subplots(rows, columns, squeeze=False, **sharing)


def panels(count: int, title: str, **sharing: Any) -> tuple[Figure, list[Axes]]:
    """A titled figure with so many axes, which are smaller when there are many."""
    across = 2 if count == 4 else min(count, 3 if count <= 9 else 5)
    down = math.ceil(count / across)
    canvas, axes = figure(down, across, title, **sharing)
    if count > 9:
        canvas.set_size_inches(2.6 * across, 2.1 * down + 0.5)
    for axis in axes.flat[count:]:
        axis.remove()
    return canvas, list(axes.flat[:count])


def colours(count: int) -> list[Any]:
    """So many colours that can be told apart."""
    if count <= 20:
        pairs = matplotlib.colormaps["tab20"]
        return [pairs(2 * (n % 10) + n // 10) for n in range(count)]
    return list(matplotlib.colormaps["turbo"](np.linspace(0, 1, count)))


def palette(sections: Iterable[RuleResults]) -> Palette:
    """One colour for each row of a report, whichever rules, settings and datasets have it."""
    rows = list(dict.fromkeys(row for results in sections for row in results.rows))
    return dict(zip(rows, colours(len(rows)), strict=True))


def add_legend(canvas: Figure, shown: Palette) -> Figure:
    """Name the colours below the axes, where the legend covers nothing."""
    fitting = int(canvas.get_figwidth() / (0.6 + 0.07 * max(map(len, shown))))
    across = max(1, min(len(shown), fitting))
    marks = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in shown.values()]
    canvas.legend(
        marks, list(shown), loc="outside lower center", ncols=across, fontsize=8, frameon=False
    )
    canvas.set_figheight(canvas.get_figheight() + 0.2 * math.ceil(len(shown) / across))
    return canvas


def score_name(metric: Metric | None) -> str:
    """A metric with its unit, for an axis. There is none before a run has finished."""
    metric = metric or Metric("score")
    return metric.name + " (%)" * (metric.scale == 100)


def fit_scale(axis: Axes, which: str, values: Sequence[float], ratio: float) -> None:
    """Make the `x` or `y` axis logarithmic, if its values crowd near zero on a linear one.

    Args:
        ratio: by how much the largest size must exceed the smallest for that.
    """
    finite = np.array(values, float)[np.isfinite(values)]
    sizes = np.sort(np.abs(finite[finite != 0]))
    if not len(sizes) or sizes[-1] < max(ratio * sizes[0], 3 * sizes[(len(sizes) - 1) // 2]):
        return
    set_scale, ticks = getattr(axis, f"set_{which}scale"), getattr(axis, f"{which}axis")
    if (finite > 0).all():
        set_scale("log")
        steps = (1,) if sizes[-1] > 100 * sizes[0] else (1, 3)
        ticks.set_major_locator(LogLocator(subs=steps, numticks=5))
    else:  # A default of 0 stays in sight, beside draws that span decades.
        smallest = 10 ** math.floor(math.log10(max(sizes[0], sizes[-1] / 1e6)))
        set_scale("symlog", linthresh=smallest)
        ticks.get_major_locator().set_params(numticks=4)
    ticks.set_major_formatter("{x:g}")  # The usual one writes math, which is switched off.
    ticks.set_minor_locator(NullLocator())
