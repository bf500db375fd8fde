"""Reads a sweep's YAML file, and lays the command line's overrides over it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dabench import overrides, yamlfile
from dabench.config.keys import Overrides
from dabench.config.registry import SWEEPS, Registry
from dabench.errors import UserError
from dabench.names import match
from dabench.sweep.config import SWEEP_KEYS

_PLURALS = {key: f"{key}s" for key in ("dataset", "algorithm", "selection", "target")}


@dataclass(frozen=True)
class Item:
    """A member of `datasets` or `algorithms`."""

    name: str
    label: str | None = None
    values: Overrides = field(default_factory=dict)


def sweep_files(registry: Registry) -> dict[str, Path]:
    """The shipped sweeps and those of the plug-ins, by name."""
    folders = [SWEEPS, *(folder / "sweeps" for folder in registry.plugins)]
    return {path.stem: path for folder in folders for path in sorted(folder.glob("[!.]*.yaml"))}


def locate(name: str, registry: Registry) -> Path:
    """The file that a path or a sweep's name stands for."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    if path.suffix in (".yaml", ".yml") or len(path.parts) > 1:
        raise UserError(f"there is no sweep file {path}")
    shipped = sweep_files(registry)
    return shipped[match("sweep", name, dict(zip(shipped, shipped, strict=True)))]


def read(path: Path) -> dict[str, Any]:
    """A sweep file's keys, normalised."""
    return normalise(_as_typed("", yamlfile.read(path), yamlfile.read(path, as_text=True)))


def normalise(given: Overrides) -> dict[str, Any]:
    """Flat keys, with lists under their plural names, and the whole grid under `grid`."""
    flat: dict[str, Any] = {}
    for key, value in given.items():
        nested = isinstance(value, dict) and key not in _PLURALS.values()
        for name, leaf in (yamlfile.flatten({key: value}) if nested else {str(key): value}).items():
            plural = _PLURALS.get(name, name)
            if plural in flat:
                raise UserError(f"give {name} or {plural.rstrip('s')}, not both")
            is_list = plural in (*_PLURALS.values(), "sources", "pairs", "rerun")
            flat[plural] = overrides.items(leaf) if is_list and isinstance(leaf, str) else leaf
    grid = {k.removeprefix("grid."): flat.pop(k) for k in list(flat) if k.startswith("grid.")}
    return flat | ({"grid": grid} if grid else {})


def items(kind: str, from_file: Any, from_command: Any, registry: Registry) -> list[Item]:
    """A name on the command line picks the file's item of that name, with its overrides."""
    listed = [_item(kind, member) for member in _listed(from_file)]
    if from_command is None:
        return listed
    chosen = []
    for item in (_item(kind, member) for member in _listed(from_command)):
        known = None if item.label or item.values else _picked(kind, item.name, listed, registry)
        chosen.append(known or item)
    return chosen


def _picked(kind: str, name: str, listed: list[Item], registry: Registry) -> Item | None:
    entries = registry.matches(kind, name)
    for item in listed:
        if (
            item.label is None
            and len(entries) == 1
            and entries == registry.matches(kind, item.name)
        ):
            return item
    return next((item for item in listed if item.label == name), None)


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _item(kind: str, member: Any) -> Item:
    if isinstance(member, str):
        return Item(member)
    if not isinstance(member, dict) or "name" not in member:
        raise UserError(
            f"an item of {kind}s is a name, or has the form "
            f"{{name: NAME, label: LABEL, KEY: VALUE}}; found {member!r}"
        )
    fields = dict(member)
    name, label = str(fields.pop("name")), fields.pop("label", None)
    extra = fields.pop("overrides", None) or {}
    if not isinstance(extra, dict):
        words, extra = overrides.split(map(str, _listed(extra)), SWEEP_KEYS)
        if words:
            raise UserError(f"the overrides of {name} are written key=value, not '{words[0]}'")
    return Item(name, label if label is None else str(label), normalise(fields) | normalise(extra))


def _as_typed(key: str, value: Any, text: Any) -> Any:
    """YAML reads `2020_01` as a number and `no` as false. Where a key takes names, undo that."""
    if isinstance(value, dict) and isinstance(text, dict):
        return {str(k): _as_typed(str(k), v, text.get(str(k))) for k, v in value.items()}
    if isinstance(value, list) and isinstance(text, list):
        return [_as_typed(key, *pair) for pair in zip(value, text, strict=True)]
    if value is None and text == "":
        raise UserError(f"{key} has no value; give it one, or remove it")
    if (
        isinstance(value, int | float)
        and isinstance(text, str)
        and overrides.is_text(key, SWEEP_KEYS)
    ):
        return text
    return value
