"""What a table says about its own numbers."""

from collections.abc import Iterable, Iterator

from dabench.config.recipe import arguments
from dabench.errors import count
from dabench.report.groups import Group
from dabench.report.results import MARKS, Cell, DatasetResults, Results

SPREADS = {
    "std": "± is the sample standard deviation over trials.",
    "sem": "± is the standard error over trials, as published (population deviation / √n).",
}
SETTINGS = {
    "generalization": "domain generalization",
    "adaptation": "domain adaptation",
    "semi_supervised": "semi-supervised adaptation",
}


def footer(
    results: Results, datasets: list[DatasetResults], cells: Iterable[Cell], spread: str
) -> list[str]:
    cells = list(cells)
    lines = [f"Model selection: {results.rule.title(results.setting)}"]
    by_recipe: dict[str, list[str]] = {}
    for dataset in datasets:
        by_recipe.setdefault(_how_run(dataset, results), []).append(dataset.label)
    lines += [f"{', '.join(labels)}: {text}." for text, labels in by_recipe.items()]
    if any(len(cell.scores) > 1 for cell in cells):
        lines.append(f"{SPREADS[spread]} Each trial has its own splits, seeds and draws.")
    marks = {mark for cell in cells for mark in cell.marks}
    lines += [f"{sign} {meaning}" for mark, (sign, meaning) in MARKS.items() if mark in marks]
    return [*lines, *dict.fromkeys(line for dataset in datasets for line in _cautions(dataset))]


def _cautions(dataset: DatasetResults) -> Iterator[str]:
    for group in dataset.groups:
        for run in group.runs.values():
            if run.caveat:
                yield f"{dataset.label} is not the published data: {run.caveat}."
            if run.warning:
                yield f"{group.label} on {dataset.label}: {run.warning}"


def _how_run(dataset: DatasetResults, results: Results) -> str:
    """The usual recipe, and then the rows that depart from it."""
    rows: dict[str, list[str]] = {}
    for group in dataset.groups:
        rows.setdefault(describe(group, results.rule.default_draw_only), []).append(group.label)
    usual, *others = sorted(rows, key=lambda text: -len(rows[text]))
    metric = next((group.metric for group in dataset.groups if group.metric), None)
    parts = [f"{metric.name}, {usual}" if metric else usual]
    return "; ".join(parts + [f"{', '.join(rows[text])}: {text}" for text in others])


def describe(group: Group, default_draw_only: bool) -> str:
    recipe, values = group.recipe, group.recipe.values
    model = recipe.names.get("model", "DomainBed's logs")
    if model == "timm":
        model = values["model.name"]
    draws = {0} if default_draw_only else group.draws
    search = "default hyperparameters" if draws == {0} else count(len(draws), "draw")
    steps = values["last_step"] + 1 if "last_step" in values else values.get("steps")
    changes = ["frozen backbone"] if values.get("model.frozen") else []
    changes += [
        f"{name} {value}"
        for name, value in arguments(values, "model").items()
        if f"model.{name}" in recipe.overrides and name not in ("frozen", "name", "weights")
    ]
    parts = [
        f"{model} ({', '.join(changes)})" if changes else model,
        values.get("model.weights") and f"weights {values['model.weights']}",
        values.get("precision") == "bf16" and "bf16",
        values.get("transductive") and "transductive",
        values.get("shots") and f"{values['shots']} target labels a class",
        values.get("label_shift") and f"label shift {values['label_shift']:g}",
        steps and count(steps, "step"),
        count(len(group.trials), "trial"),
        f"{search} in the first trial only" if values.get("tune_once") else search,
    ]
    return ", ".join(str(part) for part in parts if part)
