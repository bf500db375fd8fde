"""From a sweep's keys to its plan. Needs neither torch nor the data."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations, product
from pathlib import Path
from typing import Any

from dabench.config import keys, overrides
from dabench.config.options import RuntimeConfig
from dabench.config.recipe import ENTRY_KINDS, Recipe
from dabench.config.registry import Registry
from dabench.config.resolve import choose_entries, resolve
from dabench.errors import UserError, note, unknown
from dabench.records.plan import Plan, Row
from dabench.selection.base import Rule, default_rule
from dabench.sweep import file
from dabench.sweep.file import Item

MAX_ROWS = 5_000
MAX_RUNS = 1_000_000
_COLUMN_KEYS = ("targets", "sources", "pairs")
_KEYS = [*keys.SWEEP, *keys.TRAIN, *keys.REPORT, "model", "summary"]


@dataclass(frozen=True)
class Sweep:
    plan: Plan
    rules: list[Rule]
    options: RuntimeConfig
    settings: dict[str, Any]
    """The keys that belong to `sweep` alone."""


def load_sweep(name: str, command: dict[str, Any]) -> Sweep:
    path = file.locate(name, Registry.with_plugins(command.get("plugins")))
    return plan_sweep(file.read(path), file.normalise(command), Path(path).stem)


def plan_sweep(written: dict[str, Any], command: dict[str, Any], name: str) -> Sweep:
    """Later wins: the file, a dataset's item, an algorithm's item, the command line.

    A labelled algorithm and the grid define their rows, so they win even over the command line.
    """
    given = written | command
    overrides.check_known((key for key in given if not _is_argument(key)), _KEYS)
    registry = Registry.with_plugins(given.get("plugins"))
    options = RuntimeConfig.of(registry, given, name)
    settings = keys.settle(keys.SWEEP, given)
    lists = {
        kind: file.items(kind, written.get(f"{kind}s"), command.get(f"{kind}s"), registry)
        for kind in ("dataset", "algorithm")
    }
    for kind in (kind for kind, items in lists.items() if not items):
        raise UserError(f"a sweep needs at least one name under {kind}s")
    if given.get("selections") == []:
        raise UserError("a sweep needs at least one name under selections")
    names = settings["selections"] or [default_rule(registry, lists["dataset"][0].name)]
    rules = list({rule.name: rule for rule in (Rule.named(registry, n) for n in names)}.values())
    grid = _checked_grid((written.get("grid") or {}) | (command.get("grid") or {}), command)
    size = math.prod(map(len, [*lists.values(), *grid.values()]))
    if size > MAX_ROWS:
        raise UserError(f"this sweep has {size:,} rows; the limit is {MAX_ROWS:,}")

    searches = not all(rule.default_draw_only for rule in rules)
    trials = _numbers("trial", given, settings["trials"])
    draws = _numbers("draw", given, settings["draws"] if searches else 1)
    planner = _Planner(registry, _shaping(written), _shaping(command), grid)
    rows, runs = [], 0
    for recipe, columns in planner.recipes(lists["dataset"], lists["algorithm"]):
        rows.append(make_row(recipe, columns, trials, draws, rules))
        runs += len(rows[-1].places()) * len(trials) * len(draws)
        _check_size(runs)
    report = {k: v for k, v in keys.settle(keys.REPORT, given).items() if given.get(k) is not None}
    return Sweep(make_plan(rows, rules, options, report), rules, options, settings)


def make_row(
    recipe: Recipe, columns: Any, trials: list[int], draws: list[int], rules: list[Rule]
) -> Row:
    for rule in rules:
        rule.check(recipe)
    helpers = any(rule.needs_helpers for rule in rules)
    if helpers and any(len(sources) < 2 for sources, _ in columns):
        raise UserError(f"leaving one domain out needs two sources, and {recipe.dataset} has one")
    return Row(recipe, columns, trials, draws, helpers)


def make_plan(
    rows: list[Row], rules: list[Rule], options: RuntimeConfig, report: dict[str, Any]
) -> Plan:
    measures = {measure for rule in rules for measure in rule.needs}
    if options.evaluate_all:
        measures |= {"source_train", "target_val", "test"}
    report = report | {"selection": [rule.name for rule in rules]}
    return Plan(rows, sorted(measures), report, list(map(str, options.registry.plugins)))


def column(recipe: Recipe, sources: list[Any] | None, target: str) -> tuple[tuple[str, ...], str]:
    if sources is None:
        return recipe.others(target), target
    chosen = {recipe.domain(name) for name in sources}
    if not chosen:
        raise UserError("sources needs at least one domain")
    if target in chosen:
        raise UserError(f"{target} cannot be both a source and the target")
    return tuple(name for name in recipe.domains if name in chosen), target


class _Planner:
    def __init__(
        self,
        registry: Registry,
        written: dict[str, Any],
        command: dict[str, Any],
        grid: dict[str, list[Any]],
    ) -> None:
        self.registry, self.written, self.command, self.grid = registry, written, command, grid
        # A sweep-wide key or target applies wherever it exists, but it must exist somewhere.
        self.unused = {key for key in (*written, *command, *grid) if _is_argument(key)}
        self.arguments: set[str] = set()
        self.unmatched: dict[str, bool] = {}
        self.domains: set[str] = set()

    def recipes(self, datasets: list[Item], algorithms: list[Item]) -> Iterator[tuple[Recipe, Any]]:
        seen, skipped = set(), set()
        for dataset, algorithm, point in product(
            datasets, algorithms, product(*self.grid.values())
        ):
            recipe, layout = self._recipe(
                dataset, algorithm, dict(zip(self.grid, point, strict=True))
            )
            columns = self._columns(recipe, layout)
            if not columns:
                skipped.add(recipe.dataset)
            elif (row := (recipe.key, recipe.algorithm, tuple(columns))) not in seen:
                seen.add(row)
                yield recipe, columns
        for key in sorted(self.unused):
            raise unknown("key", key, sorted(self.arguments))
        for target in (target for target, unmatched in self.unmatched.items() if unmatched):
            raise unknown("target", target, sorted(self.domains))
        if not seen:
            raise UserError("this sweep has no target")
        for label in sorted(skipped):
            note(f"{label} has none of the targets, so the sweep leaves it out")

    def _recipe(
        self, dataset: Item, algorithm: Item, point: dict[str, Any]
    ) -> tuple[Recipe, dict[str, Any]]:
        own = _qualified("dataset", dataset), _qualified("algorithm", algorithm)
        if dataset.label:
            own[0]["dataset.label"] = dataset.label
        late = (self.command, own[1]) if algorithm.label else (own[1], self.command)
        given = self.written | own[0] | late[0] | late[1] | point
        given |= {"dataset": dataset.name, "algorithm": algorithm.name}
        layout = {key: given.pop(key, None) for key in _COLUMN_KEYS}
        entries = choose_entries(self.registry, given)
        known = {f"{e.kind}.{name}" for e in entries.values() for name in e.arguments}
        known.add("dataset.label")
        self.arguments |= known
        self.unused -= known
        for key in [key for key in given if _is_argument(key) and key not in known]:
            if key not in own[0] and key not in own[1]:
                del given[key]
        varied = ", ".join(f"{k.rpartition('.')[2]}={v}" for k, v in point.items() if k in given)
        label = algorithm.label or entries["algorithm"].label
        return resolve(self.registry, given, f"{label} ({varied})" if varied else label), layout

    def _columns(self, recipe: Recipe, layout: dict[str, Any]) -> list[tuple[tuple[str, ...], str]]:
        layout = {key: keys.Key(list, None).check(key, value) for key, value in layout.items()}
        self.domains |= set(recipe.domains)
        targets = list(recipe.domains) if layout["pairs"] else recipe.targets
        if layout["targets"] is not None:
            found = {str(target): bool(recipe.matching(target)) for target in layout["targets"]}
            for target, matched in found.items():
                self.unmatched[target] = self.unmatched.get(target, True) and not matched
            chosen = {recipe.domain(target) for target, matched in found.items() if matched}
            targets = [name for name in recipe.domains if name in chosen]
        elif layout["sources"]:
            sources = {recipe.domain(name) for name in layout["sources"]}
            targets = [name for name in targets if name not in sources]
        if not layout["pairs"]:
            return [column(recipe, layout["sources"], target) for target in targets]
        if layout["sources"]:
            raise UserError("give pairs or sources, not both; pairs=null clears a sweep's pairs")
        pairs = (pair for text in layout["pairs"] for pair in _pairs(recipe, str(text)))
        return list(dict.fromkeys(column(recipe, [s], t) for s, t in pairs if t in targets))


def _pairs(recipe: Recipe, text: str) -> list[tuple[str, str]]:
    if text.lower() == "all":
        return list(permutations(recipe.domains, 2))
    ends = re.split(r"\s*(?:→|->|>|:)\s*", text)
    if len(ends) != 2:
        raise UserError(f"write a pair as SOURCE>TARGET, not '{text}'")
    return [(recipe.domain(ends[0]), recipe.domain(ends[1]))]


def _is_argument(key: str) -> bool:
    return "." in key and key.partition(".")[0] in ENTRY_KINDS


def _shaping(given: dict[str, Any]) -> dict[str, Any]:
    wanted = (*keys.TRAINING, *_COLUMN_KEYS, "model")
    return {key: value for key, value in given.items() if key in wanted or _is_argument(key)}


def _qualified(kind: str, item: Item) -> dict[str, Any]:
    """Inside an item, `penalty_weight` is short for `algorithm.penalty_weight`."""
    shaping = _shaping(item.values)
    for key in item.values.keys() - shaping.keys():
        if key in _KEYS:
            raise UserError(f"{key} applies to a whole sweep; move it out of the item {item.name}")
    return {key if key in shaping else f"{kind}.{key}": v for key, v in item.values.items()}


def _checked_grid(grid: dict[str, Any], command: dict[str, Any]) -> dict[str, list[Any]]:
    overrides.check_known((k for k in grid if not _is_argument(k)), [*keys.TRAINING, "model"])
    for key in (key for key, values in grid.items() if values == []):
        raise UserError(f"the grid gives no values for {key}")
    return {k: v if isinstance(v, list) else [v] for k, v in grid.items() if k not in command}


def _numbers(key: str, given: dict[str, Any], count: int) -> list[int]:
    """`trial=2` is that trial alone; `trials=2` is the first two."""
    if given.get(key) is not None:
        return [keys.POSITION[key].check(key, given[key])]
    _check_size(count)
    return list(range(count))


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise UserError(f"this sweep has over {MAX_RUNS:,} runs, which is the limit; split it")
