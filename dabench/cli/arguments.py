"""What the commands have in common in reading their arguments."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dabench import overrides
from dabench.config.keys import Key
from dabench.errors import UserError, check_known


def parse(arguments: list[str], known: Mapping[str, Key]) -> tuple[list[str], dict[str, Any]]:
    """A command's plain words, and the keys that it was given, checked."""
    words, given = overrides.split(arguments, known)
    check_known("key", given, known)
    return words, {k: known[k].check(k, value) for k, value in given.items() if value is not None}


def folders(words: list[str], usage: str) -> list[Path]:
    """The folders that the words name, of which there must be one at least."""
    if not words:
        raise UserError(f"usage: dabench {usage}")
    return [Path(word).expanduser() for word in words]
