"""`tune_once`: which runs repeat the first trial's winners."""

from typing import Any

from dabench.config.recipe import Job
from dabench.selection.choose import choose, helpers_of
from dabench.sweep.planning import Sweep
from dabench.sweep.status import SweepStatus


def repeats(sweep: Sweep, found: SweepStatus) -> list[list[Any]]:
    runs = found.finished
    by_id = {job.id: run for job, run in runs.items()}
    planned = []
    for number, row in enumerate(sweep.plan.rows):
        if not row.recipe.values["tune_once"]:
            continue
        for (sources, target), rule in ((c, rule) for c in row.columns for rule in sweep.rules):
            draws = [0] if rule.default_draw_only else row.draws
            jobs = (Job(row.recipe, sources, (target,), row.trials[0], draw) for draw in draws)
            searched = [by_id[job.id] for job in jobs if job.id in by_id]
            if winner := choose(rule, searched, lambda job: by_id.get(job.id)):
                job = winner.run.job
                needed = [job, *(helpers_of(job).values() if rule.needs_helpers else ())]
                planned += [
                    [number, one.sources, one.held_out, trial, one.draw]
                    for trial in row.trials[1:]
                    for one in needed
                ]
    return planned
