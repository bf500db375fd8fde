"""Plans a sweep, runs what is missing, and prints its tables.

NAME is one of `dabench list sweeps`. Any key of `train` or `report` may be given too.
"""

from collections import Counter

from dabench.cli import arguments
from dabench.config import keys, overrides
from dabench.errors import UserError, count
from dabench.sweep.planning import Sweep, load_sweep

KEYS = keys.SWEEP


def main(rest: list[str]) -> None:
    words, given = overrides.split(rest)
    if len(words) != 1:
        extra = f"; '{words[1]}' is not of the form key=value" if words else ""
        raise UserError(f"usage: dabench sweep NAME_OR_YAML [key=value ...]{extra}")
    sweep = load_sweep(words[0], given)
    if sweep.settings["dry_run"]:
        print(describe(sweep))
    else:
        _launch(sweep)


def _launch(sweep: Sweep) -> None:
    from dabench.cli.report import show
    from dabench.records.archive import Archive
    from dabench.sweep.launch import launch

    plan, options = sweep.plan, sweep.options
    arguments.trust(options.registry)
    found, failed = launch(sweep)
    if found.finished:
        report = show(Archive(list(found.finished.values()), [plan]), options.registry, plan.report)
        if options.wandb_mode != "off":
            from dabench.report import export
            from dabench.training.tracking import Tracker

            rows = export.rows(report.sections, report.settings["spread"])
            tracker = Tracker(options, "results", rows, plan.report)
            tracker.log_table(export.FIELDS, [list(row.values()) for row in rows])
            tracker.finish("done")
    if failed:
        raise UserError(f"{count(failed, 'run')} failed; the same command retries them")


def describe(sweep: Sweep) -> str:
    from dabench.report.formats import terminal
    from dabench.report.table import Table
    from dabench.sweep.status import survey
    from dabench.sweep.work import orders_for

    plan, options = sweep.plan, sweep.options
    found = survey(plan, options.output_dir)
    planned = Counter(job.recipe for job in (*found.done, *found.unfinished))
    todo = Counter(order.job.recipe for order in orders_for(plan, found, options, None))
    rows = [
        [
            *(row.recipe.dataset, row.recipe.algorithm, row.recipe.names["model"]),
            *map(str, (row.recipe.values["steps"], len(row.columns))),
            *map(str, (len(row.trials), len(row.draws), planned[row.recipe], todo[row.recipe])),
        ]
        for row in plan.rows
    ]
    header = ["Dataset", "Algorithm", "Model", "Steps", "Targets", "Trials", "Draws"]
    header += ["Runs", "To do"]
    footer = [
        f"{planned.total()} runs, {todo.total()} to do, in {options.output_dir}",
        f"Rules: {', '.join(rule.name for rule in sweep.rules)}",
    ]
    if any(row.recipe.values["tune_once"] for row in plan.rows):
        footer.append("The repeats of each winner are planned once the first trial is done.")
    return terminal(Table("Plan", header, rows, footer, text_columns=3))
