"""Dataclass fields that users set. OmegaConf converts their values, and their limits are ours."""

import math
import re
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass, make_dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

from omegaconf import DictConfig, OmegaConf, errors

from dabench.errors import UserError, unknown

Value = bool | int | float | str | list | dict | None
Overrides = Mapping[str, Any]
"""Keys as on the command line, with values that are yet to be checked."""
REQUIRED = "???"
"""As in OmegaConf, the value of an argument that the user must give."""
POSITIVE = "(0, inf)"
T = TypeVar("T")
_INTERVAL = re.compile(r"([\[(])\s*([-+\w.]+)\s*,\s*([-+\w.]+)\s*([\])])")
_NOUNS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_NOUNS |= {list: "a list", tuple: "a list such as [a, b]", dict: "of the form {key: value}"}


class WrongType(UserError):
    """A value that cannot be converted to its key's type."""


@dataclass(frozen=True)
class Key:
    """A key's annotation, default and meaning; `limits` is an interval or a list of choices."""

    type: Any
    default: Any = None
    help: str = ""
    limits: Any = None

    @property
    def kind(self) -> Any:
        """The plain type: `list` for `list[str] | None`."""
        inner = get_args(self.type)[0] if isinstance(self.type, UnionType) else self.type
        return get_origin(inner) or inner

    def check(self, name: str, value: Any) -> Any:
        """The value in this key's type and within its limits. Numbers default to ≥ 0."""
        if self.kind is str and value is False and "off" in (self.limits or ()):
            return "off"  # YAML reads a bare `off` as false.
        if (value := self.convert(name, value)) is None:
            return None
        if isinstance(self.limits, list | tuple):
            choices = {str(choice).lower(): choice for choice in self.limits}
            if str(value).lower() not in choices:
                raise unknown(name, value, choices)
            return choices[str(value).lower()]
        if self.kind in (int, float) and not _within(value, interval := self.limits or "[0, inf)"):
            raise UserError(f"{name} must be in {interval}, not {value}")
        return value

    def convert(self, name: str, value: Any) -> Any:
        """The value in this key's type, if OmegaConf knows the type; else as it is."""
        if self.kind is list and not isinstance(value, list | tuple | None):
            value = [value]
        if self.kind is int and isinstance(value, float) and value.is_integer():
            value = int(value)
        if (holder := _holder(self.type)) is None:
            return value
        try:
            if (
                isinstance(value, bool) != (self.kind is bool)
                and self.kind in _NOUNS
                and value is not None
            ):
                raise ValueError
            holder.value = literal(value)
            converted: Any = OmegaConf.to_container(holder, resolve=True)["value"]  # type: ignore[index,call-overload]
            if self.kind is float and not math.isfinite(converted or 0):
                raise ValueError
        except (errors.OmegaConfBaseException, ValueError, OverflowError) as error:
            noun = _NOUNS.get(self.kind, self.type)
            raise WrongType(f"{name} must be {noun}, not {value!r}") from error
        return tuple(converted) if self.kind is tuple and converted is not None else converted


def key(default: Any, help: str = "", limits: Any = None) -> Any:
    """A field that users set. `list` or `dict` as the default stands for an empty one."""
    about = {"help": help, "limits": limits}
    if default in (list, dict):
        return field(default_factory=default, metadata=about)
    return field(default=default, metadata=about)


def keys_of(schema: Any) -> dict[str, Key]:
    """A dataclass's keys by name. Those of a dataclass within it have dotted names."""
    return _keys_of(schema)


@cache
def _keys_of(schema: Any) -> dict[str, Key]:
    found: dict[str, Key] = {}
    for own in fields(schema):
        if is_dataclass(own.type) and own.metadata:
            found |= {f"{own.name}.{name}": inner for name, inner in keys_of(own.type).items()}
        elif own.metadata:
            default = None if own.default is MISSING else own.default
            found[own.name] = Key(own.type, default, **own.metadata)
    return found


def build(schema: type[T], given: Overrides, prefix: str = "", /, **others: Any) -> T:
    """An instance with those of the `given` keys that are its own; null leaves a default."""
    for own in fields(schema):  # type: ignore[arg-type]
        name = prefix + own.name
        if own.metadata and isinstance(own.type, type) and is_dataclass(own.type):
            others[own.name] = build(own.type, given, f"{name}.")
        elif own.metadata and given.get(name) is not None:
            others[own.name] = keys_of(schema)[own.name].check(name, given[name])
    return schema(**others)


def literal(value: Any) -> Any:
    """A value with its `${` escaped, so that OmegaConf leaves a user's text as it is."""
    if isinstance(value, dict):
        return {name: literal(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(literal, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


@cache
def _holder(annotation: Any) -> DictConfig | None:
    try:
        schema = make_dataclass("Holder", [("value", annotation)])
        known = annotation is not Any and not is_dataclass(annotation)
        return OmegaConf.structured(schema) if known else None
    except errors.OmegaConfBaseException:
        return None


def _within(value: float, interval: object) -> bool:
    try:
        opening, low, high, closing = _INTERVAL.findall(str(interval))[0]
        above = value >= float(low) if opening == "[" else value > float(low)
        below = value <= float(high) if closing == "]" else value < float(high)
    except (IndexError, ValueError) as error:
        raise UserError(
            f"cannot read the limits '{interval}'; write them as in '[0, 1)'"
        ) from error
    return above and below and abs(value) < 2**63
