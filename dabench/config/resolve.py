"""The one function that resolves a run's values."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from dabench.config import keys, search
from dabench.config.keys import Key
from dabench.config.recipe import ENTRY_KINDS, Recipe
from dabench.config.registry import Entry, Registry
from dabench.errors import UserError, unknown

_LACKS = {
    "classes": "class labels",
    "images": "images",
    "text": "text",
    "arrays": "images or vectors",
}


def resolve(registry: Registry, given: dict[str, Any], label: str | None = None) -> Recipe:
    """Later wins: the dataset, the model, the algorithm for that setting, a draw, the user.

    `given` names the entries and holds the user's overrides. The draw is left to each job; a key
    that a later layer sets is no longer searched.
    """
    entries = choose_entries(registry, given)
    schema = dict(keys.TRAINING)
    for entry in entries.values():
        schema |= {f"{entry.kind}.{k}": _key_like(v) for k, v in entry.arguments.items()}
    values = {name: key.default for name, key in schema.items()}
    values["setting"] = _setting(entries["dataset"], given)
    spaces: dict[str, Any] = {}

    def fix(layer: dict[str, Any]) -> None:
        for name, value in layer.items():
            values[name] = value
            spaces.pop(name, None)

    for entry in entries.values():
        fix(_block(entry, "run", schema))
        spaces |= _block(entry, "search", schema)
        for name, limits in _block(entry, "limits", schema).items():
            numeric = schema[name].type is object and isinstance(limits, str)
            schema[name] = replace(
                schema[name], type=float if numeric else schema[name].type, limits=limits
            )
    overrides = {k: v for k, v in given.items() if k not in ENTRY_KINDS}
    dataset_label = overrides.pop("dataset.label", None)
    for name in overrides.keys() - schema.keys():
        raise unknown("key", name, schema)
    fix(overrides)
    if base := entries["algorithm"].get("wrapped"):
        values["algorithm.base"] = base.name

    values = {name: schema[name].check(name, value) for name, value in values.items()}
    spaces = {name: _checked_space(name, spaces, schema) for name in spaces if spaces[name]}
    _check_setting(values, entries["algorithm"])
    paths = _take_paths(entries, values)
    dataset = entries["dataset"]
    domains = _domains(registry, dataset, paths)
    own_label = Path(paths["dataset.path"]).name if dataset.get("discover") else dataset.label
    return Recipe(
        names={kind: entry.name for kind, entry in entries.items()},
        dataset=str(dataset_label or own_label),
        algorithm=label or entries["algorithm"].label,
        domains=domains,
        values=values,
        search=spaces,
        overrides={k: paths.get(k, values.get(k)) for k in overrides}
        | ({"dataset.label": str(dataset_label)} if dataset_label else {}),
        paths=paths,
        targets=[dataset["default_target"]] if dataset.get("default_target") else list(domains),
    )


def choose_entries(registry: Registry, given: dict[str, Any]) -> dict[str, Entry]:
    """The dataset, model and algorithm, each in its form for this setting and kind of data."""
    dataset = registry.entry("dataset", given["dataset"])
    setting = _setting(dataset, given)
    algorithm = base = registry.entry("algorithm", given["algorithm"])
    if "base" in algorithm.arguments:
        base = registry.entry("algorithm", given.get("algorithm.base") or algorithm["base"])
    if setting not in (served := base.get("settings", ["generalization"])):
        raise UserError(
            f"{base.name} cannot serve setting={setting}; it serves {', '.join(served)}"
        )
    grouping = "pooled" if base.get("pooled") else "by_domain"
    dataset = dataset.under([*conditions_of(setting), base.name, grouping])
    model = registry.entry("model", given.get("model") or dataset.get("model", "mlp"))
    frozen = given.get("model.frozen", model.get("frozen")) is True
    kind_of_data = ["frozen"] if frozen else [dataset.get("family"), model.name]
    conditions = [*conditions_of(setting), dataset.name, *kind_of_data]
    model, algorithm = model.under(conditions), algorithm.under(conditions)
    if "base" in algorithm.arguments:
        algorithm = algorithm.around(base.under(conditions))
    offers = set(dataset.get("offers", ["classes", "arrays", "images"]))
    for entry in (model, algorithm):
        for need in set(entry.get("needs", [])) - offers:
            what = "frozen features" if need == "images" and frozen else dataset.name
            raise UserError(f"{entry.name} needs {_LACKS.get(need, need)}, and {what} has none")
        if frozen:
            offers.discard("images")
    return {"dataset": dataset, "model": model, "algorithm": algorithm}


def conditions_of(setting: str) -> list[str]:
    """The `when` blocks that a setting selects; `unlabelled` is either kind of adaptation."""
    return [setting] if setting == "generalization" else [setting, "unlabelled"]


def entries_of(registry: Registry, recipe: Recipe) -> dict[str, Entry]:
    return choose_entries(registry, recipe.values | recipe.names)


def _setting(dataset: Entry, given: dict[str, Any]) -> str:
    setting = given.get("setting") or dataset.get("setting", "generalization")
    return keys.TRAINING["setting"].check("setting", setting)


def _key_like(default: Any) -> Key:
    """An argument takes values of its default's type; with no default, anything."""
    kind = object if default is None else type(default)
    return Key(
        kind, default, limits="(-inf, inf)" if kind in (int, float) and default < 0 else None
    )


def _block(entry: Entry, block: str, schema: dict[str, Key]) -> dict[str, Any]:
    """An entry's `run`, `search` or `limits`, with its own arguments under their full names."""
    found = {}
    for name, value in (entry.get(block) or {}).items():
        full_name = f"{entry.kind}.{name}" if name in entry.arguments else name
        if full_name in schema:
            found[full_name] = value
        elif name.partition(".")[0] not in ENTRY_KINDS:  # Not every model has `model.dropout`.
            known = [*entry.arguments, *keys.TRAINING]
            raise unknown(f"key under `{block}` in {entry.kind}/{entry.name}.yaml:", name, known)
    return found


def _checked_space(name: str, spaces: dict[str, Any], schema: dict[str, Key]) -> Any:
    space = spaces[name]
    if isinstance(space, str) and space.startswith("like "):
        other = space.removeprefix("like ")
        if other not in schema:
            raise unknown(f"key in the search space of {name}:", other, schema)
        space = spaces.get(other) or [None]
    for value in search.extremes(name, space):
        schema[name].check(f"a draw of {name}", value)
    return space


def _check_setting(values: dict[str, Any], algorithm: Entry) -> None:
    setting = values["setting"]
    for name in ("transductive", "tune_once"):
        values[name] = values[name] or None  # False and unset are one run.
    if setting == "semi_supervised":
        values["shots"] = values["shots"] or 3
    elif values["shots"]:
        raise UserError("shots needs setting=semi_supervised")
    if values.get("model.frozen") and not (values["model.pretrained"] or values["model.weights"]):
        raise UserError("model.frozen needs pretrained weights")
    if values["transductive"] and setting == "generalization":
        raise UserError("transductive needs setting=adaptation or setting=semi_supervised")
    if values["transductive"] and algorithm.get("trains_on") == "target":
        raise UserError(
            f"{algorithm.name} would train on its test examples under transductive=true"
        )


def _take_paths(entries: dict[str, Entry], values: dict[str, Any]) -> dict[str, str]:
    """Move paths out of the identity. A weights file leaves its name behind."""
    paths = {}
    for entry in entries.values():
        for argument in entry.get("paths", []):
            name = f"{entry.kind}.{argument}"
            if values[name] is not None:
                path = Path(str(values[name])).expanduser().resolve()
                paths[name] = str(path)
                values[name] = path.name if entry.kind == "model" else None
    return paths


def _domains(registry: Registry, dataset: Entry, paths: dict[str, str]) -> dict[str, str]:
    domains = dataset.get("domains")
    if dataset.get("discover"):
        if "dataset.path" not in paths:
            raise UserError(f"dataset={dataset.name} needs dataset.path=DIR")
        domains = registry.load(dataset["discover"])(Path(paths["dataset.path"]))
    if not isinstance(domains, list | dict) or len(domains) < 2:
        raise UserError(f"dataset/{dataset.name}.yaml must list at least two `domains`")
    labels = domains.values() if isinstance(domains, dict) else domains
    return dict(zip(map(str, domains), map(str, labels), strict=True))
