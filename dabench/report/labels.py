"""Rows that would have one label get the values in which they differ."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dabench.config.entry import AlgorithmEntry
from dabench.files import digest
from dabench.records.identity import config_id
from dabench.report.columns import is_data_key
from dabench.report.wording import assignments, differing, namesakes, tails

if TYPE_CHECKING:
    from dabench.report.groups import Group

Traits = list[dict[str, Any]]


def label_rows(groups: list[Group]) -> None:
    """Extend the labels of rows, until no column has two groups of one label.

    A label grows on all datasets at once, so that a variant keeps one row, and has an average.
    """
    for group in groups:
        group.label += " (tuned once)" * group.config.optimization.tune_once
    for named in namesakes(groups, lambda group: (group.config.data.setting, group.label)):
        parts: dict[Group, list[str]] = {group: [] for group in named}
        for traits_of in (_kinds, _values, _files, _search, _code, _ids):
            for alike in namesakes(named, lambda group: tuple(parts[group])):  # noqa: B023
                for group, own in zip(alike, _differences(alike, traits_of(alike)), strict=True):
                    parts[group] += own
        for group, own in parts.items():
            group.label += f" ({', '.join(own)})" if own else ""


def _differences(groups: list[Group], traits: Traits) -> list[list[str]]:
    columns = namesakes(range(len(groups)), lambda number: groups[number].column)
    keys = list(dict.fromkeys(k for own in columns for k in differing(traits[n] for n in own)))
    for key in keys:
        # A default that only varies with the dataset would split the row that has it.
        usual = [n for n, group in enumerate(groups) if key not in group.config.overrides]
        varies = len({repr(traits[n].get(key)) for n in usual}) > 1
        if varies and key in groups[0].config.values and not _clash(groups, traits, usual, key):
            for number in usual:
                traits[number].pop(key, None)
    keys += [key for key in differing(traits) if key not in keys and _was_edited(groups, key)]
    return [assignments(own, keys) for own in traits]


def _clash(groups: list[Group], traits: Traits, numbers: list[int], key: str) -> bool:
    columns = namesakes(numbers, lambda number: groups[number].column)
    return _was_edited(groups, key) or any(
        key in differing(traits[number] for number in own) for own in columns
    )


def _was_edited(groups: list[Group], key: str) -> bool:
    """Whether an algorithm's default differs between datasets, though its entry has only one."""
    registry, name = groups[0].registry, groups[0].config.algorithm.entry.name
    if not key.startswith("algorithm.") or not registry.has("algorithm", name):
        return False
    entry, argument = registry.entry(AlgorithmEntry, name), key.removeprefix("algorithm.")
    if argument not in entry.arguments or any(argument in own for own in entry.when.values()):
        return False
    configs = (group.config for group in groups if key not in group.config.overrides)
    return len({repr(config.values[key]) for config in configs if key in config.values}) > 1


def _kinds(groups: list[Group]) -> Traits:
    """Most other differences follow from these, and would only bury them."""
    return [{k: v for k, v in g.config.names.items() if k != "dataset"} for g in groups]


def _values(groups: list[Group]) -> Traits:
    traits = []
    for group in groups:
        config = group.config
        own = {key: value for key, value in config.values.items() if not is_data_key(key)}
        own.pop("tune_once", None)
        for key in config.search if group.draws != {0} else ():
            if not all(key in other.config.search for other in groups):
                own[key] = "searched"
        traits.append(own)
    return traits


def _files(groups: list[Group]) -> Traits:
    paths = [group.config.model.paths | group.config.algorithm.paths for group in groups]
    ends = {key: tails(own.get(key, "") for own in paths) for key in differing(paths)}
    return [{key: ends[key][own[key]] for key in ends if key in own} for own in paths]


def _search(groups: list[Group]) -> Traits:
    return [{f"{k} drawn from": v for k, v in group.config.search.items()} for group in groups]


def _code(groups: list[Group]) -> Traits:
    codes = (next((verdict.code for verdict in group.verdicts.values()), ()) for group in groups)
    return [{"code": digest(code, 6)} if code else {} for code in codes]


def _ids(groups: list[Group]) -> Traits:
    return [
        {"id": digest([config_id(group.config), group.data.fingerprint], 6)} for group in groups
    ]
