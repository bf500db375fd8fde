"""Which of a plan's jobs a launch must run, and the watch that it keeps over them."""

from collections.abc import Iterable, Iterator
from typing import Any

from dabench.config.options import RuntimeConfig
from dabench.config.recipe import ENTRY_KINDS, Job, Recipe
from dabench.config.registry import fold
from dabench.errors import UserError, note, unknown
from dabench.progress import bar
from dabench.records.folder import RunFolder
from dabench.records.plan import Plan
from dabench.records.run import Run
from dabench.records.staleness import Staleness
from dabench.sweep.status import SweepStatus
from dabench.sweep.worker import Outcome, WorkItem


def orders_for(
    plan: Plan, found: SweepStatus, options: RuntimeConfig, keep: str | None
) -> list[WorkItem]:
    """In the plan's order, but with the runs that load the same data side by side."""
    finished = found.finished
    redo = _to_redo(plan, finished, options)
    orders = []
    for job in dict.fromkeys([*found.unfinished, *redo]):
        folder = RunFolder(job.folder(options.output_dir))
        old = finished.get(job)
        replaces = folder.version() if old or job in found.damaged else None
        # A fuller record must not cost the user measurements or weights that they had.
        measures = plan.measures_of(job) | (old.measures if old else frozenset())
        wanted = keep or (plan.report["selection"][0] if old and folder.model.exists() else None)
        orders.append(WorkItem(job, measures, replaces, wanted if len(job.held_out) == 1 else None))
    datasets = {row.recipe.dataset: None for row in plan.rows}
    place = {label: number for number, label in enumerate(datasets)}
    return sorted(orders, key=lambda o: (place[o.job.recipe.dataset], o.job.trial, o.keep or ""))


def _to_redo(plan: Plan, finished: dict[Job, Run], options: RuntimeConfig) -> list[Job]:
    wanted = {fold(name) for name in options.rerun or ()}
    if not wanted:
        return []
    if wanted & {"all", "true"}:
        return list(finished)
    spellings = {row.recipe: _spellings(row.recipe) for row in plan.rows}
    known = {"stale", "false", *(name for names in spellings.values() for name in names)}
    for name in options.rerun or ():
        if fold(name) not in map(fold, known):
            raise unknown("name to rerun", name, sorted(known - {"false"}))
    staleness = Staleness(options.registry, plan.fingerprints)
    named = {recipe for recipe, names in spellings.items() if wanted & set(map(fold, names))}
    return [
        job
        for job, run in finished.items()
        if job.recipe in named or ("stale" in wanted and staleness.changed(run))
    ]


def _spellings(recipe: Recipe) -> set[str]:
    return {*(recipe.names[kind] for kind in ENTRY_KINDS), recipe.dataset, recipe.algorithm}


def data_moved(found: SweepStatus, options: RuntimeConfig) -> bool:
    """Whether this launch looks for the data somewhere other than the finished runs did."""
    return any(
        run.job.recipe.paths != job.recipe.paths
        or run.paths.get("data_dir") != str(options.data_dir)
        or not run.files
        for job, run in found.finished.items()
    )


def samples(orders: Iterable[WorkItem]) -> list[Job]:
    """One job for each way in which the data is split and each model is built."""
    shaping = ("dataset.", "model.", "setting", "shots", "transductive", "label_shift", "groups")
    kinds: dict[Any, str] = {}
    chosen: dict[Any, Job] = {}
    for job in (order.job for order in orders):
        if job.recipe not in kinds:
            values = [item for item in job.recipe.values.items() if item[0].startswith(shaping)]
            kinds[job.recipe] = repr([job.recipe.dataset, values])
        chosen.setdefault((kinds[job.recipe], job.held_out), job)
    return list(chosen.values())


def watch(outcomes: Iterator[tuple[WorkItem, Outcome]], total: int, fail_fast: bool) -> int:
    """Shows progress, and reports each failure as it happens. Returns how many failed."""
    failed = 0
    with bar("runs", total) as advance:
        for order, outcome in outcomes:
            advance(1)
            if outcome.state == "full":
                raise UserError(f"{outcome.message}; free some space, and the same command resumes")
            if outcome.state == "diverged":
                note(f"diverged: {order.job}")
            elif outcome.state == "failed":
                failed += 1
                note(f"failed: {order.job}: {outcome.message}")
                if fail_fast:
                    raise UserError("stopped at the first failure, as fail_fast asks")
    return failed
