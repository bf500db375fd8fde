"""The cells as data, unrounded: long-form CSV, and JSON."""

import csv
import io
import re
from typing import Any

import orjson

from dabench.report import winners
from dabench.report.groups import Group
from dabench.report.results import Cell, DatasetResults, RuleResults

FIELDS = ["selection", "dataset", "algorithm", "target", "mean", "spread", "trials", "draws"]
FIELDS += ["setting", "model", "metric", "oracle", "marks", "cautions"]


def rows(sections: list[RuleResults], spread: str) -> list[dict[str, Any]]:
    """A row of `FIELDS` for each cell."""
    return [_row(results, *place, spread) for results in sections for place in results.each_cell()]


def _row(
    results: RuleResults,
    dataset: DatasetResults,
    group: Group,
    target: str,
    cell: Cell,
    spread: str,
) -> dict[str, Any]:
    model = group.config.model
    values = [
        *(results.rule.name, dataset.label, group.label, target),
        *(cell.mean, cell.spread(spread), len(cell.scores)),
        1 if results.rule.default_draw_only else len(group.draws),
        results.setting,
        model.entry.name + " (frozen)" * model.frozen,
        group.metric and group.metric.name,
        results.rule.is_oracle,
        " ".join(sorted(cell.marks)),
        " ".join(group.cautions),
    ]
    return dict(zip(FIELDS, values, strict=True))


def as_csv(table: list[dict[str, Any]], fields: list[str]) -> str:
    """CSV in which no text can run as a formula."""
    text = io.StringIO()
    writer = csv.DictWriter(text, fields, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: inert(value) for name, value in row.items()} for row in table)
    return text.getvalue().rstrip("\n")


def inert(value: Any) -> Any:
    """A spreadsheet would run a name such as `=SUM(A1)`. A label such as `-90%` is harmless."""
    if not isinstance(value, str) or re.fullmatch(r"[-+\d.%→]+", value):
        return value
    return f"'{value}" if value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else value


def as_json(sections: list[RuleResults], spread: str, extra: dict[str, Any]) -> str:
    """The cells with their trials and winners, and anything `extra`."""
    cells = [
        _row(results, dataset, group, target, cell, spread)
        | {
            "scores": {str(trial): score for trial, score in cell.scores.items()},
            "winners": [winners.details(choice, results.rule) for choice in cell.winners.values()],
        }
        for results in sections
        for dataset, group, target, cell in results.each_cell()
    ]
    document = {"spread": spread, "cells": cells, **extra}
    return orjson.dumps(document, option=orjson.OPT_INDENT_2).decode()
