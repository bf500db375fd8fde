"""Reading the YAML files that users type."""

import re
from pathlib import Path
from typing import Any

import yaml

from dabench.errors import UserError

MAX_BYTES = 100_000
MAX_DEPTH = 12
MAX_VALUES = 10_000


class _Loader(yaml.CSafeLoader):
    """Reads as OmegaConf does, many times as fast: `1e-3` is a number, and a date is text."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"duplicate key {key.value}", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"))
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read(path: Path) -> dict[str, Any]:
    try:
        return yaml.load(_checked(path), _Loader) or {}
    except (yaml.YAMLError, ValueError) as error:
        raise _invalid(path, error) from error


def read_as_text(path: Path) -> dict[str, Any]:
    """The same mapping with every value as it was typed, for names such as `2020_01` or `no`."""
    return dict(yaml.load(_checked(path), yaml.CBaseLoader) or {})


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{a: {b: 1}}` becomes `{"a.b": 1}`."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def merge(under: Any, over: Any) -> Any:
    """Mappings merge at every depth; any other value replaces the one under it."""
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: merge(under.get(key), value) for key, value in over.items()}


def _checked(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        text = path.read_text(encoding="utf-8-sig")
        _check_shape(path, text)
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except yaml.YAMLError as error:
        raise _invalid(path, error) from error
    return text


def _check_shape(path: Path, text: str) -> None:
    """Measured from the parser's events, since a few aliases can stand for billions of values."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.NodeEvent):
            if not total and not isinstance(event, yaml.MappingStartEvent):
                raise UserError(f"{path} must hold lines of the form 'key: value'")
            if isinstance(event, yaml.AliasEvent):
                circular = event.anchor in dict(opened)
                total += MAX_VALUES if circular else sizes.get(event.anchor, 1)
            total += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        if len(opened) > MAX_DEPTH or total > MAX_VALUES:
            raise UserError(
                f"{path} is past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values"
            )


def _invalid(path: Path, error: Exception) -> UserError:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        # A key without its colon is noticed only on the line after it.
        mark = ("':'" in str(error.problem) and error.context_mark) or error.problem_mark
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        line = "".join(lines[mark.line : mark.line + 1])
        hint = "; YAML allows no tabs here, so use spaces" if "\t" in line else ""
        return UserError(f"{path}, line {mark.line + 1}: {error.problem} in {line[:80]!r}{hint}")
    return UserError(f"{path}: {str(error).splitlines()[0]}")
