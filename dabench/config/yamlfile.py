"""Reading the YAML files that users type."""

from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from dabench.errors import UserError

MAX_BYTES = 100_000
MAX_DEPTH = 12
MAX_VALUES = 10_000


def read(path: Path) -> dict[str, Any]:
    """A file's mapping, with numbers read as Hydra reads them (`1e-3` is one)."""
    try:
        return OmegaConf.to_container(OmegaConf.create(_checked(path)))  # type: ignore[return-value]
    except (yaml.YAMLError, OmegaConfBaseException) as error:
        raise _invalid(path, error) from error


def read_as_text(path: Path) -> dict[str, Any]:
    """The same mapping with every value as it was typed, for names such as `2020_01` or `no`."""
    return dict(yaml.load(_checked(path), yaml.BaseLoader) or {})


def flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{a: {b: 1}}` becomes `{"a.b": 1}`."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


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
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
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
