"""What labels and captions share: finding the values that differ, and writing them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from pathlib import PurePath
from typing import Any, TypeVar

from dabench.overrides import typed

T = TypeVar("T")


def gather(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items that have each value of a key, in their order."""
    found = defaultdict(list)
    for item in items:
        found[key(item)].append(item)
    return list(found.values())


def namesakes(items: Iterable[T], name: Callable[[T], Hashable]) -> list[list[T]]:
    """The items that share a name with another."""
    return [alike for alike in gather(items, name) if len(alike) > 1]


def differing(values: Iterable[Mapping[str, Any]]) -> list[str]:
    """The keys on which some of these disagree. One that is absent counts as null."""
    first, *others = values = list(values)
    keys = dict.fromkeys(key for own in values for key in own)
    return [key for key in keys if any(own.get(key) != first.get(key) for own in others)]


def assignments(values: Mapping[str, Any], keys: list[str]) -> list[str]:
    """`key=value` for those of the keys that it has, by their last word if that is enough."""
    words = [key.rpartition(".")[2] for key in keys]
    return [
        f"{word if words.count(word) == 1 else key}={written(values[key])}"
        for key, word in zip(keys, words, strict=True)
        if key in values
    ]


def written(value: Any) -> str:
    """A value as a user would type it."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e16
    return typed(int(value) if is_whole else value)


def tails(paths: Iterable[str]) -> dict[str, str]:
    """For each path, the shortest end that tells them all apart."""
    parts = {path: PurePath(path.rpartition("python:")[2]).parts for path in paths}
    for length in range(1, max(map(len, parts.values())) + 1):
        ends = {path: PurePath(*own[-length:]).as_posix() for path, own in parts.items()}
        if len(set(ends.values())) == len(ends):
            return ends
    return {path: path for path in parts}
