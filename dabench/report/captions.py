"""What a table says about its own numbers."""

from collections.abc import Iterable

from dabench.errors import count
from dabench.report.groups import Group
from dabench.report.results import MARKS, Cell, DatasetResults, RuleResults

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
    results: RuleResults, datasets: list[DatasetResults], cells: Iterable[Cell], spread: str
) -> list[str]:
    """The lines under a table of these datasets and cells."""
    cells = list(cells)
    lines = [f"Model selection: {results.rule.title(results.setting)}"]
    by_recipe: dict[str, list[str]] = {}
    for dataset in datasets:
        by_recipe.setdefault(_how_run(dataset, results), []).append(dataset.label)
    lines += [f"{', '.join(labels)}: {text}." for text, labels in by_recipe.items()]
    if any(len(cell.scores) > 1 for cell in cells):
        groups = (group for dataset in datasets for group in dataset.groups)
        seeds = ", seeds" * all(group.config.optimization.seed is None for group in groups)
        lines.append(f"{SPREADS[spread]} Each trial has its own splits{seeds} and draws.")
    marks = {mark for cell in cells for mark in cell.marks}
    lines += [f"{sign} {meaning}" for mark, (sign, meaning) in MARKS.items() if mark in marks]
    return [
        *lines,
        *dict.fromkeys(
            line for dataset in datasets for group in dataset.groups for line in group.cautions
        ),
    ]


def _how_run(dataset: DatasetResults, results: RuleResults) -> str:
    """The usual recipe, and then the rows that depart from it."""
    rows: dict[str, list[str]] = {}
    for group in dataset.groups:
        rows.setdefault(describe(group, results.rule.default_draw_only), []).append(group.label)
    usual, *others = sorted(rows, key=lambda text: -len(rows[text]))
    metric = next((group.metric for group in dataset.groups if group.metric), None)
    parts = [f"{metric.name}, {usual}" if metric else usual]
    return "; ".join(parts + [f"{', '.join(rows[text])}: {text}" for text in others])


def describe(group: Group, default_draw_only: bool) -> str:
    """How a row's runs were made: the model, the setting's details, the steps and the search."""
    config, data, optimization = group.config, group.config.data, group.config.optimization
    own = config.model.arguments
    model = config.model.entry.name or "DomainBed's logs"
    if model == "timm":
        model = str(own["name"])
    draws = {0} if default_draw_only else group.draws
    search = "default hyperparameters" if draws == {0} else count(len(draws), "draw")
    changes = ["frozen backbone"] * config.model.frozen
    changes += ["not pretrained"] * (own.get("pretrained") is False and not own.get("weights"))
    changes += [
        f"{name} {value}"
        for name, value in own.items()
        if f"model.{name}" in config.overrides
        and name not in ("frozen", "name", "weights", "pretrained")
    ]
    parts = [
        f"{model} ({', '.join(changes)})" if changes else model,
        own.get("weights") and f"weights {config.values['model.weights']}",
        config.model.precision == "bf16" and "bf16",
        data.transductive and "transductive",
        data.shots and f"{data.shots} target labels a class",
        data.label_shift and f"label shift {data.label_shift:g}",
        optimization.steps and count(optimization.steps, "step"),
        optimization.seed is not None and f"seed {optimization.seed} in every run",
        count(len(group.trials), "trial"),
        f"{search} in the first trial only" if optimization.tune_once else search,
    ]
    return ", ".join(str(part) for part in parts if part)
