"""Dataclass fields that users set. OmegaConf converts their values, and their limits are ours."""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING, dataclass, field, fields, is_dataclass, make_dataclass, replace
from functools import cache
from types import UnionType
from typing import Any, Self, TypeVar, cast, get_args, get_origin

from omegaconf import DictConfig, OmegaConf, errors

from dabench.errors import UserError, unknown
from dabench.yamlfile import literal

Value = bool | int | float | str | list | dict | None
Overrides = Mapping[str, Any]
"""Keys as on the command line, with values that are yet to be checked."""
REQUIRED = "???"
"""As in OmegaConf, the value of an argument that the user must give."""
POSITIVE = "(0, inf)"
T = TypeVar("T")
_cache: Callable[..., Callable[[Any], dict[str, "Key"]]] = (
    cache  # mypy takes a class for unhashable.
)
_INTERVAL = re.compile(r"([\[(])\s*([-+\w.]+)\s*,\s*([-+\w.]+)\s*([\])])")
_NOUNS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_NOUNS |= {list: "a list", tuple: "a list such as [a, b]", dict: "of the form {key: value}"}


@dataclass(frozen=True)
class Key:
    """A key's annotation, default and meaning; `limits` is an interval or a list of choices."""

    type: Any
    default: Any = None
    help: str = ""
    limits: Any = None
    is_loose: bool = False
    """Whether a value of another type passes, for a user's constructor to judge once imported."""

    @classmethod
    def like(cls, default: Any, is_loose: bool) -> Self:
        """An entry's argument takes values of its default's type; with no default, anything."""
        if default in (None, REQUIRED) or "${" in str(default):
            return cls(Any, default)
        is_negative = isinstance(default, int | float) and default < 0
        return cls(type(default), default, "", "(-inf, inf)" if is_negative else None, is_loose)

    @property
    def kind(self) -> Any:
        """The plain type: `list` for `list[str] | None`."""
        inner = get_args(self.type)[0] if isinstance(self.type, UnionType) else self.type
        return get_origin(inner) or inner

    def within(self, limits: Any) -> Self:
        """With other limits. An interval makes a number of a key that had no type."""
        is_number = self.type is Any and isinstance(limits, str)
        return replace(self, limits=limits, type=float | None if is_number else self.type)

    def check(self, name: str, value: Any) -> Any:
        """The value in this key's type and within its limits. Numbers default to ≥ 0."""
        if self.kind is str and value is False and "off" in (self.limits or ()):
            return "off"  # YAML reads a bare `off` as false.
        value, interval = self.convert(name, value), self.limits or "[0, inf)"
        if isinstance(self.limits, list | tuple) and value is not None:
            choices = {str(choice).lower(): choice for choice in self.limits}
            if str(value).lower() not in choices:
                raise unknown(name, value, choices)
            return choices[str(value).lower()]
        if {self.kind, type(value)} <= {int, float} and not _within(value, interval):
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
        with suppress(errors.OmegaConfBaseException, ValueError, OverflowError):
            holder.value = literal(value)
            converted = cast(dict, OmegaConf.to_container(holder, resolve=True))["value"]
            # OmegaConf would take 2 for true, true for text, and `nan` for a number.
            is_mistaken = (type(value) is bool) != (self.kind is bool) or converted != converted
            if value is None or not is_mistaken:
                return tuple(converted) if self.kind is tuple else converted
        if self.is_loose:
            return value
        raise UserError(f"{name} must be {_NOUNS.get(self.kind, self.type)}, not {value!r}")


def is_storable(value: Any) -> bool:
    """Whether a record's JSON gives a value back as it was, but for tuples as lists."""
    if isinstance(value, dict):
        return all(isinstance(name, str) and is_storable(inner) for name, inner in value.items())
    if type(value) in (list, tuple):
        return all(map(is_storable, value))
    if type(value) in (int, float):
        return abs(value) < (2**63 if isinstance(value, int) else math.inf)
    return type(value) in (str, bool, type(None))


def key(default: Any, help: str = "", limits: Any = None) -> Any:
    """A field that users set. `list` or `dict` as the default stands for an empty one."""
    about = {"help": help, "limits": limits}
    if default in (list, dict):
        return field(default_factory=default, metadata=about)
    return field(default=default, metadata=about)


@_cache
def keys_of(schema: Any) -> dict[str, Key]:
    """A dataclass's keys by name. Those of a dataclass within it have dotted names."""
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
        raise UserError(f"cannot read the limits '{interval}'; write them as '[0, 1)'") from error
    return above and below and abs(value) < 2**63
