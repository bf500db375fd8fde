"""Columns and rows that would have one label get the values in which they differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from dabench.files import digest
from dabench.records.identity import values_key

if TYPE_CHECKING:
    from dabench.report.groups import Group


def tell_apart(groups: list[Group]) -> None:
    """Extend the groups' labels until different data has its own column, and each group its row."""
    for alike in _namesakes(groups, lambda group: (group.config.data.setting, group.dataset)):
        _label_columns(alike)
    for group in groups:
        group.label += " (tuned once)" * group.config.optimization.tune_once
    for alike in _namesakes(groups, lambda g: (g.config.data.setting, g.dataset, g.label)):
        traits = _traits(alike)
        suffixes = _differences(traits)
        for group, own, parts in zip(alike, traits, suffixes, strict=True):
            if suffixes.count(parts) > 1:
                parts = [*parts, f"id={digest([values_key(group.config), own], 6)}"]
            group.label += f" ({', '.join(parts)})" if parts else ""


def _namesakes(groups: list[Group], name: Callable[[Group], Hashable]) -> list[list[Group]]:
    found = defaultdict(list)
    for group in groups:
        found[name(group)].append(group)
    return [alike for alike in found.values() if len(alike) > 1]


def _label_columns(groups: list[Group]) -> None:
    """Data in two places is one column only if some runs show that its contents are the same."""
    first_place: dict[str | None, str] = {}
    places = {}
    for group in groups:
        data = group.config.data
        place = ", ".join([*data.paths.values(), str(data.arguments.get("contents") or "")]).rstrip(
            ", "
        )
        fingerprint = _fingerprint(group)
        places[group] = first_place.setdefault(fingerprint, place) if fingerprint else place
    if len(tails := _tails(places.values())) > 1:
        for group, place in places.items():
            is_named_after_it = PurePath(place).name == group.dataset
            group.dataset = (
                tails[place] if is_named_after_it else f"{group.dataset} ({tails[place]})"
            )


def _tails(paths: Iterable[str]) -> dict[str, str]:
    """For each path, the shortest end that tells them all apart."""
    parts = {path: PurePath(path.rpartition("python:")[2]).parts for path in paths}
    for length in range(1, max(map(len, parts.values())) + 1):
        tails = {path: PurePath(*own[-length:]).as_posix() for path, own in parts.items()}
        if len(set(tails.values())) == len(tails):
            return tails
    return {path: path for path in parts}


def _fingerprint(group: Group) -> str | None:
    return next((run.data.fingerprint for run in group.runs.values()), None)


def _traits(groups: list[Group]) -> list[dict[str, Any]]:
    """Everything in which groups of one label can differ."""
    traits = []
    for group in groups:
        config, code = group.config, next((one.code for one in group.verdicts.values()), ())
        own = {**config.names, **config.values, **dict.fromkeys(config.search, "searched")}
        own = {
            name: None if value is False and "." not in name else value
            for name, value in own.items()
        }
        traits.append(
            own
            | {
                "data": (_fingerprint(group) or "")[:6] or None,
                "code": digest(code, 6) if code else None,
            }
        )
    for key in {
        key for group in groups for key in group.config.paths if not key.startswith("dataset.")
    }:
        tails = _tails(group.config.paths.get(key, "") for group in groups)
        for group, own in zip(groups, traits, strict=True):
            own[key] = tails[group.config.paths[key]] if key in group.config.paths else None
            own["data"] = own["data"] if len(tails) == 1 else None
    return traits


def _differences(traits: list[dict[str, Any]]) -> list[list[str]]:
    names = dict.fromkeys(name for own in traits for name in own)
    differing = [name for name in names if len({repr(own.get(name)) for own in traits}) > 1]
    if "harness" in differing or "model" in differing:  # The rest mostly follows from these.
        shared = [name for name in differing if all(name in own for own in traits)]
        differing = [name for name in differing if name in ("harness", *shared) and name != "code"]
    return [
        [f"{n.rpartition('.')[2]}={own[n]}" for n in differing if own.get(n) is not None]
        for own in traits
    ]
