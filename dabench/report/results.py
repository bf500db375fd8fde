"""Selected scores: a cell for each row, dataset and target, under one rule."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dabench.records.job import Job, heading_of
from dabench.records.plan import Column
from dabench.records.run import Run
from dabench.report.groups import Group
from dabench.selection.base import Rule
from dabench.selection.choose import Choice, best, best_of_each, supports

AVERAGE = "Avg"
MARKS = {
    "missing": ("*", "Some runs are missing or failed; the cell shows what the others give."),
    "diverged": ("‡", "In some trial every candidate diverged; that trial has no score."),
    "stale": ("†", "Stale: the code or the data has changed since these runs."),
    "partial": ("§", "The average covers only the domains that were run."),
}


@dataclass
class Cell:
    """The selected scores of one row on one target, and the `MARKS` that they carry."""

    scores: dict[int, float] = field(default_factory=dict)
    """By trial."""
    marks: set[str] = field(default_factory=set)
    winners: dict[int, Choice] = field(default_factory=dict)
    contenders: dict[int, list[Choice]] = field(default_factory=dict)
    """In each trial, the best checkpoint of each draw."""

    @property
    def mean(self) -> float | None:
        """Over the trials; None if no trial has a score."""
        return float(np.mean(list(self.scores.values()))) if self.scores else None

    def spread(self, kind: str) -> float | None:
        """`std` or `sem` over the trials; None with fewer than two."""
        scores = list(self.scores.values())
        if len(scores) < 2:
            return None
        if kind == "sem":
            return float(np.std(scores) / np.sqrt(len(scores)))
        return float(np.std(scores, ddof=1))


@dataclass
class DatasetResults:
    """A dataset's per-domain table."""

    label: str
    groups: list[Group]
    columns: list[str]
    """The targets that the average is over."""
    beside: list[str]
    """Further scores of the same selected models, such as in-distribution ones."""
    cells: dict[tuple[str, str], Cell]
    """By row and column, `AVERAGE` included."""

    @property
    def headings(self) -> list[str]:
        """Every column, the average last."""
        return [*self.columns, *self.beside, AVERAGE]


@dataclass
class RuleResults:
    """Everything under one rule, in one setting."""

    rule: Rule
    setting: str
    datasets: list[DatasetResults]

    @cached_property
    def rows(self) -> list[str]:
        """The rows' labels, in table order."""
        groups = [group for dataset in self.datasets for group in dataset.groups]
        groups.sort(key=lambda group: group.order[1])
        return list(dict.fromkeys(group.label for group in groups))

    def each_cell(self) -> Iterator[tuple[DatasetResults, Group, str, Cell]]:
        """Each cell, with its dataset, its row and its heading."""
        for dataset in self.datasets:
            for group in dataset.groups:
                for heading in dataset.headings:
                    if cell := dataset.cells.get((group.label, heading)):
                        yield dataset, group, heading, cell


def select(groups: list[Group], rule: Rule) -> list[RuleResults]:
    """Apply a rule to the groups that it can serve. Each setting has results of its own."""
    sections: dict[str, dict[str, list[Group]]] = defaultdict(lambda: defaultdict(list))
    for group in groups:
        if not rule.refusal(group.config, group.dataset_entry):
            sections[group.config.data.setting][group.dataset].append(group)
    return [
        RuleResults(rule, setting, [_dataset(label, own, rule) for label, own in datasets.items()])
        for setting, datasets in sections.items()
    ]


def _dataset(label: str, groups: list[Group], rule: Rule) -> DatasetResults:
    cells: dict[tuple[str, str], Cell] = {}
    places: dict[str, tuple[object, ...]] = {}
    beside: dict[str, None] = {}
    targets = set()
    for group in groups:
        data, names = group.config.data, list(group.config.data.domains)
        for sources, target in group.columns:
            heading = heading_of(data, sources, target)
            is_pair = sources != data.others(target)
            first = [names.index(source) for source in sources if is_pair]
            places[heading] = (is_pair, first, names.index(target))
            targets.add(target)
            cell = cells[group.label, heading] = _cell(group, (sources, target), rule)
            for domain in _also_scored(cell, target):
                beside[domain] = None
                scores = {trial: won.score(domain) for trial, won in cell.winners.items()}
                cells[group.label, domain] = Cell(scores, cell.marks)
    columns = sorted(places, key=places.__getitem__)
    for group in groups:
        average = _average([cells.get((group.label, heading)) for heading in columns])
        if average.scores and not targets >= set(group.config.data.targets):
            average.marks.add("partial")
        cells[group.label, AVERAGE] = average
    return DatasetResults(label, groups, columns, list(beside), cells)


def _also_scored(cell: Cell, target: str) -> list[str]:
    curves = next((choice.run.curves for choice in cell.winners.values()), {})
    return [name[5:] for name in curves if name.startswith("test/") and name[5:] != target]


def _cell(group: Group, column: Column, rule: Rule) -> Cell:
    cell = Cell()
    draws = [0] if rule.default_draw_only else sorted(group.draws)
    for trial in sorted(group.trials):
        jobs = [Job(group.config, column[0], (column[1],), trial, draw) for draw in draws]
        runs: list[Run] = [
            run for job in jobs if (run := group.find(job)) and supports(rule, run, group.find)
        ]
        if len(runs) < len(jobs) or not jobs:
            cell.marks.add("missing")
        if any(group.is_stale(run, rule.leaves_out) for run in runs):
            cell.marks.add("stale")
        cell.contenders[trial] = best_of_each(rule, runs, group.find)
        winner = best(cell.contenders[trial])
        if winner and not np.isnan(winner.score()):  # Its outputs on the target can overflow.
            cell.winners[trial], cell.scores[trial] = winner, winner.score()
        elif runs:
            cell.marks.add("diverged")
        if group.config.optimization.tune_once and trial == min(group.trials):
            draws = [winner.run.job.draw] if winner else []
    return cell


def _average(cells: list[Cell | None]) -> Cell:
    """Over the targets within each trial; a trial that lacks one of them does not count."""
    present = [cell for cell in cells if cell]
    marks = {mark for cell in present for mark in cell.marks}
    if len(present) < len(cells):
        return Cell(marks=marks | {"missing"})
    trials = set.intersection(*(set(cell.scores) for cell in present))
    if any(cell.scores.keys() != trials for cell in present) and not marks:
        marks.add("missing")
    return Cell({t: float(np.mean([c.scores[t] for c in present])) for t in sorted(trials)}, marks)
