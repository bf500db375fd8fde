"""Sorts runs into the rows of a table. Only runs that are alike in everything may share one."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from dabench.config.entry import AlgorithmEntry, DatasetEntry
from dabench.config.registry import Registry
from dabench.config.schema import RunConfig
from dabench.records.archive import Archive
from dabench.records.identity import config_id, values_key
from dabench.records.job import Job
from dabench.records.plan import Column, Row
from dabench.records.run import Metric, Run
from dabench.records.staleness import Staleness, Verdict
from dabench.report import labels


@dataclass(eq=False)
class Group:
    """One row on one dataset: its runs, and the trials, draws and columns that it should have."""

    config: RunConfig
    registry: Registry
    label: str
    dataset: str
    """The labels of its row and of its dataset's column."""
    runs: dict[tuple[Any, ...], Run] = field(default_factory=dict)
    """By their job's `place`."""
    verdicts: dict[Run, Verdict] = field(default_factory=dict)
    columns: set[Column] = field(default_factory=set)
    trials: set[int] = field(default_factory=set)
    draws: set[int] = field(default_factory=set)
    rules: set[str] = field(default_factory=set)
    """Those that a sweep planned for, even if their runs are yet to finish."""

    @classmethod
    def of(cls, config: RunConfig, registry: Registry) -> "Group":
        """With no runs yet, and with the config's own labels."""
        return cls(config, registry, config.algorithm.label, config.data.label)

    def find(self, job: Job) -> Run | None:
        """Its run of a job."""
        return self.runs.get(job.place)

    def expect(self, job: Job) -> None:
        """Note that the row should have a job's column, trial and draw."""
        if len(job.held_out) == 1:
            self.columns.add((job.sources, job.held_out[0]))
            self.trials.add(job.trial)
            self.draws.add(job.draw)

    def is_stale(self, run: Run, with_leave_out: bool) -> bool:
        """Whether a run is stale; or, if a rule reads them, any of its leave-out runs."""
        others = (
            map(self.find, run.job.leave_out_jobs().values())
            if with_leave_out and self._has_stale
            else ()
        )
        return any(self.verdicts[one].changed for one in (run, *others) if one)

    @cached_property
    def _has_stale(self) -> bool:
        return any(verdict.changed for verdict in self.verdicts.values())

    @property
    def metric(self) -> Metric | None:
        """None until a run has finished."""
        return next((run.metric for run in self.runs.values()), None)

    @property
    def order(self) -> tuple[float, float]:
        """The places of its dataset and of its algorithm in a table."""
        dataset, algorithm = (
            self.registry.order(k, self.config.names[k]) for k in ("dataset", "algorithm")
        )
        return dataset, algorithm

    @property
    def dataset_entry(self) -> DatasetEntry | None:
        """Today's, if it is known here."""
        name = self.config.data.entry.name
        return (
            self.registry.entry(DatasetEntry, name) if self.registry.has("dataset", name) else None
        )

    @cached_property
    def cautions(self) -> list[str]:
        """What every format must say of this row."""
        runs, about = self.runs.values(), f"{self.label} on {self.dataset}"
        lines = [
            f"{self.dataset} is not the published data: {c}." for r in runs if (c := r.data.caveat)
        ]
        lines += [f"{about}: {run.warning}" for run in runs if run.warning]
        sources = min((len(sources) for sources, _ in self.columns), default=0)
        if caution := one_source_caution(self.config, sources, self.registry):
            lines.append(f"{about}: {caution}")
        return list(dict.fromkeys(lines))


def one_source_caution(config: RunConfig, sources: int, registry: Registry) -> str | None:
    """What to say of a method that compares source domains, where a batch has only one."""
    name = str(config.values.get("algorithm.base") or config.algorithm.entry.name)
    if (config.optimization.groups or sources) > 1 or config.data.setting != "generalization":
        return None
    if (
        not registry.has("algorithm", name)
        or not registry.entry(AlgorithmEntry, name).compares_domains
    ):
        return None
    return (
        "with one source it has no domains to compare, so it is in effect ERM. "
        "A method aligns the source with the target under setting=adaptation."
    )


def group_runs(archive: Archive, registry: Registry, notes: list[str]) -> list[Group]:
    """The rows of some runs and plans, labelled and in table order. Adds to `notes`."""
    marks = {key: mark for plan in archive.plans for key, mark in plan.fingerprints.items()}
    staleness = Staleness(registry, marks)
    versions: dict[tuple[object, ...], Group] = {}
    by_id: dict[str, dict[Group, None]] = defaultdict(dict)
    # Of two runs that claim one place, the fuller counts. Their scores play no part.
    for run in sorted(archive.runs, key=lambda run: -len(run.measures)):
        config, verdict = run.job.config, staleness.verdict(run)
        if len(run.job.held_out) not in (1, 2):
            held_out = len(run.job.held_out)
            notes.append(
                f"left out {run.path.parent}: no rule reads a run that holds out {held_out} domains"
            )
            continue
        if (version := (values_key(config), run.data.fingerprint, verdict.code)) not in versions:
            versions[version] = Group.of(config, registry)
        group = versions[version]
        by_id[config_id(config)][group] = None
        first = group.runs.setdefault(run.job.place, run)
        if first is run:
            group.verdicts[run] = verdict
            group.expect(run.job)
        elif not _agree(first, run):
            notes.append(
                f"left out {run.path.parent}: it claims the same trial and draw as "
                f"{first.path.parent}, with other scores"
            )
    for job in archive.unfinished:
        for group in by_id.get(config_id(job.config), ()):
            group.expect(job)

    planned: dict[tuple[Group, str], Group] = {}
    for plan, row in ((one, row) for one in archive.plans for row in one.rows):
        by_id[config_id(row.config)] = by_id[config_id(row.config)] or {
            Group.of(row.config, registry): None
        }
        for group in by_id[config_id(row.config)]:
            _expect_row(group, row, plan.report.get("selection", ()))
            # Labels are no part of a run's identity, so the plan's are the current ones.
            planned[group, row.config.algorithm.label] = replace(
                group, label=row.config.algorithm.label
            )
    relabelled = {group for group, _ in planned}
    others = [group for group in versions.values() if group not in relabelled]
    groups = [group for group in (*planned.values(), *others) if group.columns]
    labels.tell_apart(groups)
    # The sort is stable, so a method's variants stay in the order in which they were given.
    return sorted(groups, key=lambda group: group.order)


def _expect_row(group: Group, row: Row, rules: list[str]) -> None:
    group.columns.update(row.columns)
    group.trials.update(row.trials)
    group.draws.update(row.draws)
    group.rules.update(rules)


def _agree(first: Run, second: Run) -> bool:
    return np.array_equal(first.steps, second.steps) and not any(
        np.any(np.abs(first.curves[name] - second.curves[name]) > 0)
        for name in first.curves.keys() & second.curves.keys()
    )
