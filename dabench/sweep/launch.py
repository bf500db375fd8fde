"""Runs what a sweep still lacks."""

from contextlib import suppress
from dataclasses import replace

from dabench.errors import UserError, count, note
from dabench.records.plan import PLAN, Plan
from dabench.records.run import Damaged
from dabench.sweep import slurm, worker
from dabench.sweep.planning import Sweep
from dabench.sweep.resources import cores, local_pool
from dabench.sweep.status import SweepStatus, survey


def launch(sweep: Sweep) -> tuple[SweepStatus, int]:
    """Returns the state of the sweep afterwards, and how many runs failed."""
    with suppress(OSError, Damaged):  # Hold on to what the last launch learnt of the data.
        sweep.plan.fingerprints = Plan.load(sweep.options.output_dir / PLAN).fingerprints
    found, failed = _round(sweep)
    if any(row.recipe.values["tune_once"] for row in sweep.plan.rows) and not failed:
        from dabench.sweep.tuning import repeats

        sweep.plan.repeats = repeats(sweep, found)
        rerun = sweep.options.rerun and ["stale"]
        found, failed = _round(replace(sweep, options=replace(sweep.options, rerun=rerun)))
    return found, failed


def _round(sweep: Sweep) -> tuple[SweepStatus, int]:
    plan, options, settings = sweep.plan, sweep.options, sweep.settings
    keep = sweep.rules[0].name if options.keep_model else None
    found = survey(plan, options.output_dir)
    for message in found.damaged.values():
        note(f"{message}. It will be run again.")
    todo = work.orders_for(plan, found, options, keep)
    if not todo and not work.data_moved(found, options):
        note(f"All {count(len(found.done), 'run')} in {options.output_dir} are done.")
        plan.save(options.output_dir)
        return found, 0

    on_cluster = settings["launcher"] == "slurm"
    if on_cluster:
        slurm.check()
    here = replace(options, device="auto") if on_cluster else options
    with local_pool(plan, here, settings, 1 if on_cluster else len(todo)) as pool:
        recipes = [row.recipe for row in plan.rows]
        try:
            samples = work.samples(todo)
            plan.fingerprints = pool.call(worker.check, recipes, samples, threads=cores())
        except UserError:
            if todo:  # A finished sweep still reports on a machine without its data.
                raise
        plan.save(options.output_dir)
        if options.rerun:  # Only now is it known which runs saw other data.
            todo = work.orders_for(plan, found, options, keep)
        total = len(found.done) + len(found.unfinished)
        note(f"{len(todo):,} of {count(total, 'run')} to do, in {options.output_dir}")
        if not on_cluster:
            failed = work.watch(pool.run(todo), len(todo), settings["fail_fast"])
    if on_cluster:
        failed = work.watch(slurm.run(todo, options, settings), len(todo), settings["fail_fast"])
    return survey(plan, options.output_dir), failed
