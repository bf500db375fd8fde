"""Sorts runs into the rows of a table. Only runs that are alike in everything may share one."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from dabench.config.recipe import Job, Recipe
from dabench.config.registry import Registry
from dabench.files import digest
from dabench.records.archive import Archive
from dabench.records.run import Metric, Run
from dabench.records.staleness import Staleness

Column = tuple[tuple[str, ...], str]
"""The sources and the target of a cell."""


@dataclass(eq=False)
class Group:
    """One row on one dataset: its runs, and the trials, draws and columns that it should have."""

    recipe: Recipe
    label: str
    runs: dict[tuple[Any, ...], Run] = field(default_factory=dict)
    columns: set[Column] = field(default_factory=set)
    trials: set[int] = field(default_factory=set)
    draws: set[int] = field(default_factory=set)
    rules: set[str] = field(default_factory=set)
    """Those that a sweep planned for, even if their runs are yet to finish."""
    stale: dict[Run, list[str]] = field(default_factory=dict)

    def find(self, job: Job) -> Run | None:
        return self.runs.get(_place(job))

    def expect(self, job: Job) -> None:
        if len(job.held_out) == 1:
            self.columns.add((job.sources, job.held_out[0]))
            self.trials.add(job.trial)
            self.draws.add(job.draw)

    @property
    def metric(self) -> Metric | None:
        return next((run.metric for run in self.runs.values()), None)

    @property
    def traits(self) -> dict[str, Any]:
        """Everything in which two groups of one label can differ."""
        recipe, run = self.recipe, next(iter(self.runs.values()), None)
        traits = recipe.names | recipe.values | dict.fromkeys(recipe.search, "searched")
        return traits | {
            "data": run and run.fingerprint and run.fingerprint[:6],
            "code": run and run.code and digest(run.code, 6),
        }


def _place(job: Job) -> tuple[Any, ...]:
    return job.sources, job.held_out, job.trial, job.draw


def group_runs(archive: Archive, registry: Registry) -> list[Group]:
    marks = {key: mark for plan in archive.plans for key, mark in plan.fingerprints.items()}
    staleness = Staleness(registry, marks)
    by_key: dict[str, dict[Any, Group]] = defaultdict(dict)
    for run in archive.runs:
        recipe = run.job.recipe
        versions, version = by_key[recipe.key], (run.fingerprint, *run.code.values())
        if version not in versions:
            versions[version] = Group(recipe, recipe.algorithm)
        group = versions[version]
        group.runs[_place(run.job)] = run
        group.expect(run.job)
        if changed := staleness.changed(run):
            group.stale[run] = changed
    for job in archive.unfinished:
        for group in by_key.get(job.recipe.key, {}).values():
            group.expect(job)

    planned: dict[tuple[Group, str], Group] = {}
    for plan in archive.plans:
        for row in plan.rows:
            versions = by_key[row.recipe.key]
            if not versions:
                versions[None] = Group(row.recipe, row.recipe.algorithm)
            for group in versions.values():
                group.columns.update(row.columns)
                group.trials.update(row.trials)
                group.draws.update(row.draws)
                group.rules.update(plan.report.get("selection", ()))
                # Labels are no part of a run's identity, so the plan's are the current ones.
                planned[group, row.recipe.algorithm] = replace(group, label=row.recipe.algorithm)
    relabelled = {group for group, _ in planned}
    others = [g for versions in by_key.values() for g in versions.values() if g not in relabelled]
    groups = [group for group in (*planned.values(), *others) if group.columns]
    _tell_apart(groups)
    return _in_table_order(groups, registry)


def _tell_apart(groups: list[Group]) -> None:
    """Rows that would have one label get the values in which they differ."""
    namesakes: dict[tuple[str, str, str], list[Group]] = defaultdict(list)
    for group in groups:
        if group.recipe.values.get("tune_once"):
            group.label += " (tuned once)"
        namesakes[group.recipe.setting, group.recipe.dataset, group.label].append(group)
    for alike in (alike for alike in namesakes.values() if len(alike) > 1):
        suffixes = _differences([group.traits for group in alike])
        for group, parts in zip(alike, suffixes, strict=True):
            if suffixes.count(parts) > 1:
                parts = [*parts, f"id={digest([group.recipe.key, group.traits], 6)}"]
            group.label += f" ({', '.join(parts)})" if parts else ""


def _differences(traits: list[dict[str, Any]]) -> list[list[str]]:
    names = dict.fromkeys(name for own in traits for name in own)
    differing = [name for name in names if len({repr(own.get(name)) for own in traits}) > 1]
    if "harness" in differing or "model" in differing:  # The rest mostly follows from these.
        shared = [name for name in differing if all(name in own for own in traits)]
        differing = [name for name in differing if name in ("harness", *shared) and name != "code"]
    return [
        [f"{n.rpartition('.')[2]}={own[n]}" for n in differing if own.get(n) is not None]
        for own in traits
    ]


def _in_table_order(groups: list[Group], registry: Registry) -> list[Group]:
    """The leaderboard's order; a method's variants stay in the order in which they were given."""

    def order(kind: str, group: Group) -> float:
        name = group.recipe.names[kind]
        known = name in registry.names(kind)
        return float(registry.entry(kind, name).get("order", 1000)) if known else 1000

    return sorted(groups, key=lambda group: (order("dataset", group), order("algorithm", group)))
