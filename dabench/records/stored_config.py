"""A config as records and plans store it, under the name `recipe`."""

from dataclasses import replace
from typing import Any

from dabench.config.conditions import choose_entries
from dabench.config.entry import AlgorithmEntry, DatasetEntry, ModelEntry
from dabench.config.registry import Registry
from dabench.config.schema import AlgorithmConfig, DataConfig, ModelConfig, RunConfig

Document = dict[str, Any]
"""JSON, on its way to or from a file."""


def to_document(config: RunConfig) -> Document:
    """Entries are stored by name alone, since a record must never choose code to run."""
    return {
        "names": config.names,
        "dataset": config.data.label,
        "algorithm": config.algorithm.label,
        "domains": config.data.domains,
        "values": config.values,
        "search": config.search,
        "overrides": config.overrides,
        "paths": config.paths,
        "targets": config.data.targets,
        "files_id": config.files_id,
    }


def from_document(stored: Document) -> RunConfig:
    """A config for selecting and reporting. Its entries have no more than their names."""

    def entry(schema: Any) -> Any:
        places = (key.partition(".") for key in stored["paths"])
        paths = [argument for kind, _, argument in places if kind == schema.kind]
        return schema(stored["names"][schema.kind], paths=paths)

    data = DataConfig(
        entry=entry(DatasetEntry),
        label=stored["dataset"],
        domains=stored["domains"],
        targets=tuple(stored["targets"]),
    )
    config = RunConfig(
        data=data,
        model=ModelConfig(entry=entry(ModelEntry)),
        algorithm=AlgorithmConfig(entry=entry(AlgorithmEntry), label=stored["algorithm"]),
        search=stored["search"],
        overrides=stored["overrides"],
        files_id=stored["files_id"],
    )
    return config.with_values(stored["values"] | stored["paths"])


def with_entries(config: RunConfig, registry: Registry) -> RunConfig:
    """A stored config with today's entries, in the form that they take under its values."""
    deciding = ("setting", "algorithm.base", "model.frozen")
    given = {name: config.values[name] for name in deciding if name in config.values}
    entries = choose_entries(registry, {**config.overrides, **given, **config.names})
    data, model, algorithm = (
        replace(part, entry=entry, arguments={**entry.arguments, **part.arguments})
        for part, entry in zip(config.parts, entries[:3], strict=True)
    )
    return replace(config, data=data, model=model, algorithm=algorithm)  # type: ignore[arg-type]
