"""What `train` does once Hydra has composed its config: a sweep of one cell, in this process."""

import time
from typing import Any

from dabench.config import keys
from dabench.config.options import RuntimeConfig
from dabench.config.recipe import Job, Recipe
from dabench.config.registry import Registry
from dabench.config.resolve import resolve
from dabench.errors import UserError, note
from dabench.records.folder import RunFolder
from dabench.records.plan import Plan
from dabench.records.run import Run
from dabench.records.staleness import Staleness, advice
from dabench.report.table import figure
from dabench.selection.base import Rule
from dabench.sweep import planning, worker
from dabench.sweep.status import survey


def train(registry: Registry, given: dict[str, Any]) -> None:
    options = RuntimeConfig.of(registry, given, "train")
    position = keys.settle(keys.POSITION, given)
    rule = Rule.named(registry, given["selection"])
    apart = {*keys.POSITION, *keys.EXECUTION, "selection"}
    recipe = resolve(registry, {key: value for key, value in given.items() if key not in apart})
    sources, target = planning.column(recipe, position["sources"], _target(recipe, position))
    job = Job(recipe, sources, (target,), position["trial"], position["draw"])
    row = planning.make_row(recipe, [(sources, target)], [job.trial], [job.draw], [rule])
    plan = planning.make_plan([row], [rule], options, {})

    _run_missing(plan, options, rule)
    runs = {job.id: run for job, run in survey(plan, options.output_dir).finished.items()}
    if changed := Staleness(registry, plan.fingerprints).changed(runs[job.id]):
        note(advice(set(changed), 1))
    print(_result(job, runs, rule, RunFolder(job.folder(options.output_dir))))


def _target(recipe: Recipe, position: dict[str, Any]) -> str:
    if position["target"] is not None:
        return recipe.domain(position["target"])
    sources = {recipe.domain(name) for name in position["sources"] or ()}
    if not (left := [name for name in recipe.targets if name not in sources]):
        raise UserError("the sources leave no default target; name one with target=DOMAIN")
    return left[-1]


def _run_missing(plan: Plan, options: RuntimeConfig, rule: Rule) -> None:
    keep = None if options.keep_model is False else rule.name
    found = survey(plan, options.output_dir)
    todo = work.orders_for(plan, found, options, keep)
    if todo or work.data_moved(found, options):
        try:
            plan.fingerprints = worker.check([plan.rows[0].recipe], [], options)
        except UserError:
            if todo:
                raise
        todo = work.orders_for(plan, found, options, keep)
    if not todo:
        note("This run is already finished; rerun=all would redo it.")
    # The helpers of leave-one-domain-out go first, since they choose which weights are kept.
    for order in sorted(todo, key=lambda order: -len(order.job.held_out)):
        note(str(order.job))
        while (outcome := worker.run_job(order, options, _show)).state == "busy":
            time.sleep(1)
        if outcome.state in ("failed", "full"):
            raise UserError(outcome.message)


def _show(row: dict[str, float]) -> None:
    values = (f"{name} {value:.4f}" for name, value in row.items() if name != "step")
    note("  ".join([f"step {row['step']:>5}", *values]))


def _result(job: Job, runs: dict[str, Run], rule: Rule, folder: RunFolder) -> str:
    from dabench.selection.choose import choose

    run = runs[job.id]
    choice = choose(rule, [run], lambda helper: runs.get(helper.id))
    lines = [str(job)]
    if run.diverged:
        lines.append("The run diverged: its loss stopped being finite.")
    if choice:
        score = figure(choice.score(), run.metric.places)
        lines.append(f"Test {run.metric.name} on {job.held_out[0]}: {score}, at step {choice.step}")
    lines.append(f"Model selection: {rule.title(job.recipe.setting)}")
    lines += [
        f"{name.replace('_', ' ').capitalize()}: {_brief(v)}"
        for name, v in run.findings.items()
        if name != "warning"
    ]
    if run.caveat:
        lines.append(f"This is not the published data: {run.caveat}.")
    return "\n".join(
        [*lines, *([f"Warning: {run.warning}"] if run.warning else []), f"Run: {folder.path}"]
    )


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_brief, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
