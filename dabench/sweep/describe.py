"""What a launch would do, as a table."""

from collections import Counter

from dabench.report.table import Table
from dabench.sweep.outstanding import outstanding
from dabench.sweep.planning import Sweep


def describe(sweep: Sweep) -> Table:
    """A line for each row of the plan, with its runs and how many are still to do."""
    status, items = outstanding(sweep, sweep.runtime.rerun)
    planned = Counter(job.config for job in (*status.done, *status.unfinished))
    todo = Counter(item.job.config for item in items if not item.only_if_it_wins)
    rows = [
        [
            *(row.config.data.label, row.config.algorithm.label, row.config.model.entry.name),
            *map(str, (row.config.optimization.steps, len(row.columns))),
            *map(str, (len(row.trials), len(row.draws), planned[row.config], todo[row.config])),
        ]
        for row in sweep.plan.rows
    ]
    header = [
        "Dataset",
        "Algorithm",
        "Model",
        "Steps",
        "Targets",
        "Trials",
        "Draws",
        "Runs",
        "To do",
    ]
    footer = [
        f"{planned.total()} runs, {todo.total()} to do, in {sweep.runtime.output_dir}",
        f"Rules: {', '.join(rule.name for rule in sweep.rules)}",
    ]
    if todo.total() < len(items):
        footer.append("The repeats of each winner follow, once the first trial is done.")
    return Table("Plan", header, rows, footer, text_columns=3)
