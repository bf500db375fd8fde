"""The step in front of Hydra's grammar, which rejects `~/data` and reads `2020_01` as a number."""

import re
import shlex
from collections.abc import Iterable
from typing import Any

from dabench.config import keys
from dabench.config.registry import KINDS
from dabench.errors import UserError, unknown

MAX_NESTING = 8
_TABLES = keys.TRAIN | keys.REPORT | keys.SWEEP
_PATH_ARGUMENTS = ("path", "weights", "name", "label")
_ONE_PATH = ("data_dir", "output_dir", "plugins", "dataset.path", "model.weights")


def split(arguments: Iterable[str]) -> tuple[list[str], dict[str, Any]]:
    """A command's plain words, and its `key=value` pairs with their values read."""
    words, values = [], {}
    for argument in arguments:
        if pair := re.fullmatch(r"\+{0,2}([\w.-]+)=(.*)", argument, re.DOTALL):
            values[pair[1]] = parse(pair[1], pair[2])
        elif argument.startswith("--"):
            raise UserError(f"unknown option {argument}; options are written key=value")
        else:
            words.append(argument)
    return words, values


def is_text(key: str) -> bool:
    """Whether a key holds names or paths, which must reach us as they were typed."""
    if key in _TABLES:
        return _TABLES[key].type in (str, list)
    return key in KINDS or key.rpartition(".")[2] in _PATH_ARGUMENTS


def parse(key: str, text: str) -> Any:
    if not is_text(key) or text.startswith("[{") or ",{" in text.replace(" ", ""):
        return _parse_with_hydra(key, text)
    if text == "null":
        return None
    takes_list = key in _TABLES and _TABLES[key].type is list
    bracketed = text.startswith("[") and text.endswith("]")
    if takes_list and (bracketed or key not in _ONE_PATH):
        return items(text[1:-1] if bracketed else text)
    return _unquoted(text)


def items(text: str) -> list[str]:
    """The comma-separated parts of some text; a quoted part may hold commas."""
    parts = re.findall(r"""\s*('[^']*'|"[^"]*"|[^,]+)\s*(?:,|$)""", text)
    return [_unquoted(part.strip()) for part in parts if part.strip()]


def for_hydra(value: Any) -> str:
    """A value in the form in which Hydra's grammar reads it back unchanged."""
    from hydra.core.override_parser.types import Quote, QuotedString

    if isinstance(value, list):
        return f"[{','.join(map(for_hydra, value))}]"
    if isinstance(value, str):
        return QuotedString(value.replace("${", "\\${"), Quote.single).with_quotes()
    return _typed(value)


def is_one_path(key: str) -> bool:
    return key in _ONE_PATH


def command(name: str, values: dict[str, Any]) -> str:
    """A shell command that gives these values."""
    pairs = [f"{key}={_typed(value)}" for key, value in values.items()]
    return shlex.join(["dabench", *name.split(), *pairs])


def check_known(given: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for key in given:
        if key not in known:
            raise unknown("key", key, known)


def _typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        parts = (f"'{part}'" if "," in part else part for part in map(_typed, value))
        return f"[{','.join(parts)}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _parse_with_hydra(key: str, text: str) -> Any:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    depth = 0
    for letter in text:
        depth += (letter in "[{(") - (letter in "]})")
        if depth > MAX_NESTING:
            raise UserError(f"{key} is nested past the limit of {MAX_NESTING} levels")
    try:
        override = OverridesParser.create().parse_override(f"value={text}")
    except HydraException as error:
        raise UserError(f"cannot read {key}={text}; put text in quotes") from error
    if override.is_sweep_override():
        raise UserError(f"{key} takes one value, not {text}; a sweep takes grid.{key}=[a,b]")
    return override.value()
