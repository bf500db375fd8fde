"""The one composition, for `train`, `sweep` and Python."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf, errors

from dabench import yamlfile
from dabench.config import search
from dabench.config.conditions import Entries, choose_entries
from dabench.config.entry import DatasetEntry, Entry
from dabench.config.keys import REQUIRED, Key, Overrides, WrongType, literal
from dabench.config.registry import Registry
from dabench.config.schema import TRAINING_KEYS, AlgorithmConfig, DataConfig, ModelConfig, RunConfig
from dabench.errors import UserError, check_known, unknown
from dabench.files import digest

ENTRY_KINDS = ("dataset", "model", "algorithm")
MAX_INTERPOLATIONS = 24  # Each can double the length of the last.
_NEVER_SEARCHED = {"setting", "tune_once", "seed", "algorithm.base", "model.frozen"}


def compose(registry: Registry, given: Overrides, label: str | None = None) -> RunConfig:
    """Later wins: the dataset, the model, the algorithm for that setting, a draw, the user.

    Args:
        given: names the entries, and holds what the user set. That is then not searched.
        label: the row's, in place of the algorithm's.
    """
    entries = choose_entries(registry, given)
    schema = dict(TRAINING_KEYS)
    for entry in entries[:3]:
        schema |= {f"{entry.kind}.{name}": _key_like(v) for name, v in entry.arguments.items()}
    values, spaces = {name: key.default for name, key in schema.items()}, dict[str, Any]()
    for entry in entries[:3]:
        fixed = _block(registry, entry, "run", schema)
        values |= fixed
        spaces = {k: v for k, v in spaces.items() if k not in fixed}
        spaces |= _block(registry, entry, "search", schema)
        for name, limits in _block(registry, entry, "limits", schema).items():
            is_number = schema[name].type is Any and isinstance(limits, str)
            schema[name] = replace(
                schema[name], limits=limits, type=float | None if is_number else schema[name].type
            )
    overrides = {k: v for k, v in given.items() if k not in (*ENTRY_KINDS, "dataset.label")}
    check_known("key", overrides, schema)
    # Null leaves a key to the entries, unless it is one of the key's values.
    overrides = {
        k: v for k, v in overrides.items() if v is not None or schema[k].default is None or "." in k
    }
    values |= overrides | {"setting": entries.setting}
    for name in (name for name, value in values.items() if value == REQUIRED):
        raise UserError(f"{name} has no default; give it a value")
    if entries.algorithm.wrapped:
        values["algorithm.base"] = entries.algorithm.wrapped.name
    spaces = {name: space for name, space in spaces.items() if space and name not in overrides}

    def checked(name: str, value: Any, what: str = "") -> Any:
        try:
            return schema[name].check(what + name, value)
        except WrongType:  # A user's constructor has the last word, once it is imported.
            if not _takes_users_code(entries, name):
                raise
            is_number = type(value) in (int, float) and schema[name].kind in (int, float)
            return (
                replace(schema[name], type=float).check(what + name, value) if is_number else value
            )

    paths = [f"{entry.kind}.{name}" for entry in entries[:3] for name in entry.paths]
    check_known("argument under `paths`:", paths, schema)
    values |= {name: literal(overrides[name]) for name in overrides.keys() & paths}
    spaces = search.settle(spaces, schema, _followers(values, spaces))
    for name, space in spaces.items():
        if name in (*_NEVER_SEARCHED, *paths):
            raise UserError(f"{name} cannot be searched; give its values in a sweep's grid")
        for value in search.extremes(name, space):
            checked(name, value, "a draw of ")
    values = {name: checked(name, value) for name, value in _interpolated(values).items()}
    values |= {
        k: str(Path(str(values[k])).expanduser().resolve()) for k in paths if values[k] is not None
    }
    _settle_setting(entries, values)

    dataset, own_label = entries.dataset, given.get("dataset.label")
    domains = _domains(registry, dataset, values.get("dataset.path"))
    usual_label = Path(values["dataset.path"]).name if dataset.discover else dataset.label
    targets = (dataset.default_target,) if dataset.default_target else tuple(domains)
    check_known(f"default_target in {dataset.origin}:", targets, domains)
    config = RunConfig(
        DataConfig(
            entry=dataset, label=str(own_label or usual_label), domains=domains, targets=targets
        ),
        ModelConfig(entry=entries.model),
        AlgorithmConfig(entry=entries.algorithm, label=label or entries.algorithm.label),
        search=spaces,
        overrides={k: values[k] for k in overrides}
        | ({"dataset.label": str(own_label)} if own_label else {}),
    ).with_values(values)
    return replace(config, files_id=digest(config.paths) if config.paths else None)


def is_argument(key: str) -> bool:
    """Whether a key, such as `model.width`, belongs to an entry."""
    return "." in key and key.partition(".")[0] in ENTRY_KINDS


def _key_like(default: Any) -> Key:
    """An argument takes values of its default's type; with no default, anything."""
    if default in (None, REQUIRED) or "${" in str(default):
        return Key(Any, default)
    is_negative = isinstance(default, int | float) and default < 0
    return Key(type(default), default, limits="(-inf, inf)" if is_negative else None)


def _takes_users_code(entries: Entries, name: str) -> bool:
    owners = (
        e for e in (*entries[:3], entries.algorithm.wrapped) if e and name.startswith(f"{e.kind}.")
    )
    return any(not owner._target_.startswith("dabench.") for owner in owners)


def _block(registry: Registry, entry: Entry, block: str, schema: dict[str, Key]) -> dict[str, Any]:
    """An entry's `run`, `search` or `limits`, with its own arguments under their full names."""
    found = {}
    for written, value in getattr(entry, block).items():
        is_nested = written in ENTRY_KINDS and isinstance(value, dict)
        for name, leaf in (
            yamlfile.flatten({written: value}) if is_nested else {written: value}
        ).items():
            full_name = f"{entry.kind}.{name}" if name in entry.arguments else name
            kind = name.partition(".")[0]
            if full_name in schema:
                found[full_name] = leaf
            elif not entry.is_shipped:  # Not every model has `model.dropout`, but some model must.
                others = registry.files(kind) if is_argument(name) and kind != entry.kind else ()
                elsewhere = [
                    f"{kind}.{key}" for other in others for key in _written(registry, kind, other)
                ]
                if name not in elsewhere:
                    known = [*entry.arguments, *schema, *elsewhere]
                    raise unknown(f"key under `{block}` in {entry.origin}:", name, known)
    return found


def _written(registry: Registry, kind: str, name: str) -> list[str]:
    header = registry.header(kind, name)
    blocks = header["when"].values() if isinstance(header.get("when"), dict) else ()
    return [key for block in (header, *blocks) for key in block]


def _interpolated(values: dict[str, Any]) -> dict[str, Any]:
    """With every `${...}` resolved, once all the layers are in place."""
    if not (amount := str(values).count("${")):
        return values
    if amount > MAX_INTERPOLATIONS:
        raise UserError(f"a run's values are past the limit of {MAX_INTERPOLATIONS} interpolations")
    try:
        tree = OmegaConf.create()
        for name, value in values.items():
            OmegaConf.update(tree, name, value)
        nested: Any = OmegaConf.to_container(tree, resolve=True)
    except errors.OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {str(error).splitlines()[0]}") from error
    places = {name: name.partition(".") for name in values}
    return {k: nested[kind][own] if own else nested[kind] for k, (kind, _, own) in places.items()}


def _followers(values: dict[str, Any], spaces: dict[str, Any]) -> dict[str, str]:
    """The keys that interpolate a searched key, and so must take its value in every draw."""
    marked = _interpolated(values | {name: f"\0{name}" for name in spaces})
    found = {k: v for k, v in marked.items() if k not in spaces and "\\x00" in repr(v)}
    for name in (name for name, value in found.items() if str(value)[1:] not in spaces):
        raise UserError(f"{name} is built from a searched value; it can only equal one")
    return {name: value[1:] for name, value in found.items()}


def _settle_setting(entries: Entries, values: dict[str, Any]) -> None:
    setting, algorithm = entries.setting, entries.algorithm
    if setting == "semi_supervised":
        values["shots"] = values["shots"] or 3
    elif values["shots"]:
        raise UserError("shots needs setting=semi_supervised")
    if values.get("model.frozen") and not (
        values.get("model.pretrained", True) or values.get("model.weights")
    ):
        raise UserError("model.frozen needs pretrained weights")
    if values["transductive"] and setting == "generalization":
        raise UserError("transductive needs setting=adaptation or setting=semi_supervised")
    if algorithm.trains_on == "target" and (values["transductive"] or setting == "generalization"):
        how = "transductive=true" if values["transductive"] else f"setting={setting}"
        raise UserError(f"{algorithm.name} would train on its test examples under {how}")


def _domains(registry: Registry, dataset: DatasetEntry, path: str | None) -> dict[str, str]:
    domains = dataset.domains
    if dataset.discover:
        if not path:
            raise UserError(f"dataset={dataset.name} needs dataset.path=DIR")
        domains = registry.load(dataset.discover)(Path(path))
    if not isinstance(domains, list | tuple | dict) or len(domains) < 2:
        raise UserError(f"{dataset.origin} must list at least two `domains`")
    labels = domains.values() if isinstance(domains, dict) else domains
    return dict(zip(map(str, domains), map(str, labels), strict=True))
