"""From Python's keyword arguments to the command line's keys. Classes and data become entries."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dabench.api import entries
from dabench.config.entry import Entry
from dabench.config.keys import Overrides
from dabench.config.registry import Registry
from dabench.plugins import live

_KINDS = {kind + plural: kind for kind in entries.SCHEMAS for plural in ("", "s")}
_KINDS |= {"algorithm.base": "algorithm", "base": "algorithm", "grid.model": "model"}


@contextmanager
def as_overrides(keywords: Mapping[str, Any]) -> Iterator[tuple[Overrides, Registry]]:
    """Plain values, and a registry with an entry for each object that stood for a name.

    No data outlives this: it may be large, and its files may change before the next call.
    """
    converter = _Converter(keywords.get("dataset.task"))
    try:
        given = {key: value for key, value in keywords.items() if key != "dataset.task"}
        yield converter.plain(given, None), converter.registry
    finally:
        for key in converter.data_keys:
            live.OBJECTS.pop(key, None)
        if datasets := sys.modules.get("dabench.training.datasets"):
            datasets.forget_data()


class _Converter:
    def __init__(self, task: Any) -> None:
        self.registry, self.task, self.data_keys = Registry(), task, list[str]()

    def plain(self, value: Any, kind: str | None) -> Any:
        """`kind` is that of the entry that the value would name."""
        entry: Entry
        if kind == "dataset" and isinstance(value, Mapping) and not _is_item(value):
            entry = entries.of_datasets(value, self.task, len(self.data_keys))
            self.data_keys.append(str(entry.arguments["contents"]))
        elif kind and callable(value):
            entry = entries.of_definition(kind, value)
        elif isinstance(value, Mapping):
            return {
                k: self.plain(v, kind if k == "name" else _KINDS.get(k)) for k, v in value.items()
            }
        elif isinstance(value, list | tuple | range):
            return [self.plain(one, kind) for one in value]
        elif isinstance(value, os.PathLike):
            return os.fspath(value)
        else:
            return value.tolist() if hasattr(value, "tolist") else value
        if not self.registry.has(entry.kind, entry.name) or not entry.is_shipped:
            self.registry.add(entry)
        return entry.name


def _is_item(value: Mapping[str, Any]) -> bool:
    """Whether it is a sweep's `{name: ..., label: ...}`, and not a dataset for each domain."""
    return isinstance(value.get("name"), str | type | Mapping)
