"""The leaderboard's tables: one for each dataset, and their summary."""

import numpy as np

from dabench.report import captions
from dabench.report.results import AVERAGE, MARKS, Cell, DatasetResults, RuleResults
from dabench.report.table import ABSENT, Table, figure


def tables(results: RuleResults, spread: str) -> list[Table]:
    """The table of each dataset that has more to show than its average, and then the summary."""
    detailed = [d for d in results.datasets if len(d.columns) > 1 or d.beside or _partial(d)]
    return [*(per_domain(results, d, spread) for d in detailed), summary(results, spread)]


def _partial(dataset: DatasetResults) -> bool:
    return any("partial" in cell.marks for cell in dataset.cells.values())


def per_domain(results: RuleResults, dataset: DatasetResults, spread: str) -> Table:
    """A column for each of a dataset's targets."""
    headings = dataset.headings if len(dataset.columns) > 1 else dataset.headings[:-1]
    rows = [
        [group.label, *(_entry(dataset, group.label, heading, spread) for heading in headings)]
        for group in dataset.groups
    ]
    shown = [cell for (_, heading), cell in dataset.cells.items() if heading in headings]
    footer = captions.footer(results, [dataset], shown, spread) + _gap_note([dataset])
    return Table(dataset.label, ["Algorithm", *headings], rows, footer)


def summary(results: RuleResults, spread: str) -> Table:
    """A column for each dataset's average."""
    datasets = results.datasets
    metrics = {group.metric for dataset in datasets for group in dataset.groups} - {None}
    rows = []
    shown: list[Cell] = []
    for label in results.rows:
        cells = [dataset.cells.get((label, AVERAGE)) for dataset in datasets]
        shown += filter(None, cells)
        rows.append([label, *(_entry(dataset, label, AVERAGE, spread) for dataset in datasets)])
        if len(metrics) <= 1:  # An average of different metrics would mean nothing.
            rows[-1].append(_overall(cells, decimals(datasets[0])))
    header = ["Algorithm", *(dataset.label for dataset in datasets), "Average"]
    footer = captions.footer(results, datasets, shown, spread) + _gap_note(datasets)
    title = captions.SETTINGS[results.setting].capitalize()
    return Table(title, header[: len(rows[0])], rows, footer)


def decimals(dataset: DatasetResults) -> int:
    """How many a dataset's scores are printed with."""
    return max((group.metric.places for group in dataset.groups if group.metric), default=1)


def text(cell: Cell | None, spread: str, places: int = 1) -> str:
    """A cell as it is printed: its mean, its spread and its marks."""
    if cell is None:
        return ABSENT
    shown, deviation = figure(cell.mean, places), cell.spread(spread)
    if deviation is not None:
        shown += f" ± {figure(deviation, places)}"
    return shown + signs(cell.marks)


def signs(marks: set[str]) -> str:
    """The symbols of some marks."""
    return "".join(sign for mark, (sign, _) in MARKS.items() if mark in marks)


def _entry(dataset: DatasetResults, row: str, heading: str, spread: str) -> str:
    shown = text(dataset.cells.get((row, heading)), spread, decimals(dataset))
    covered = coverage(dataset, row, heading)
    return shown if covered is None else f"{shown} ({figure(covered)}%)"


def _overall(cells: list[Cell | None], places: int) -> str:
    means = [cell.mean for cell in cells if cell and cell.mean is not None]
    if len(means) < len(cells):
        return ABSENT
    marks = {mark for cell in cells if cell for mark in cell.marks}
    return figure(float(np.mean(means)), places) + signs(marks)


def _bounds(dataset: DatasetResults) -> list[str]:
    """The rows of source only and of train on target, if there is exactly one of each."""
    rows = [
        [group.label for group in dataset.groups if group.config.names["algorithm"] == name]
        for name in ("erm", "train_on_target")
    ]
    return [found[0] for found in rows] if all(len(found) == 1 for found in rows) else []


def coverage(dataset: DatasetResults, row: str, heading: str) -> float | None:
    """The fraction of the gap from source only to train on target that a method covers."""
    bounds = _bounds(dataset)
    cells = [dataset.cells.get((label, heading)) for label in (*bounds, row)]
    means = [cell.mean for cell in cells if cell and cell.mean is not None]
    if len(means) < 3 or row in bounds:
        return None
    low, high, own = means
    metric = dataset.groups[0].metric
    gap = (high - low) * (1 if not metric or metric.higher_is_better else -1)
    return 100 * (own - low) / (high - low) if gap > 0 else None


def _gap_note(datasets: list[DatasetResults]) -> list[str]:
    note = (
        "In brackets: the fraction of the gap covered, from source only to train on target, "
        "which alone trains on the target's labels."
    )
    return [note] if any(_bounds(d) and len(d.groups) > 2 for d in datasets) else []
