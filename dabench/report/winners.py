"""The run and checkpoint behind each score, and the command that replays it."""

from typing import Any

from dabench.config import overrides
from dabench.report.results import Results
from dabench.report.table import Table
from dabench.selection.base import Rule
from dabench.selection.choose import Choice


def replay(choice: Choice, rule: Rule) -> str:
    run, job = choice.run, choice.run.job
    if run.command:
        return run.command
    recipe, target = job.recipe, job.held_out[0]
    values: dict[str, Any] = recipe.names | {"target": target}
    if job.sources != recipe.others(target):
        values["sources"] = job.sources
    values |= {"trial": job.trial, "draw": job.draw} | recipe.overrides | recipe.paths
    values |= {"selection": rule.name, "threads": run.threads}
    values["device"] = run.device if run.device in ("cpu", "mps") else "cuda"
    return overrides.command("train", values | run.paths)


def details(choice: Choice, rule: Rule) -> dict[str, Any]:
    job = choice.run.job
    return {
        "trial": job.trial,
        "draw": job.draw,
        "step": choice.step,
        "score": choice.score(),
        "criterion": choice.criterion,
        "hyperparameters": choice.run.drawn,
        "command": replay(choice, rule),
    }


def hyperparameters(choice: Choice) -> str:
    return ", ".join(
        f"{name.rpartition('.')[2]}={f'{value:.3g}' if isinstance(value, float) else value}"
        for name, value in choice.run.drawn.items()
    )


def table(results: Results) -> Table:
    rows = [
        [
            *(dataset.label, group.label, heading),
            *map(str, (trial, choice.run.job.draw, choice.step)),
            f"{choice.score():.4g}",
            hyperparameters(choice),
            replay(choice, results.rule),
        ]
        for dataset, group, heading, cell in results.each_cell()
        for trial, choice in cell.winners.items()
    ]
    header = ["Dataset", "Algorithm", "Target", "Trial", "Draw", "Step", "Score"]
    header += ["Hyperparameters", "Replay"]
    footer = [f"Model selection: {results.rule.title(results.setting)}"]
    return Table("Winners", header, rows, footer, text_columns=len(header), folded=True)
