"""Mistakes that a user can mend, and notes on standard error."""

import difflib
import sys
from collections.abc import Iterable


class UserError(Exception):
    """Shown as one short message, with no traceback."""


def unknown(what: str, name: object, known: Iterable[str]) -> UserError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    if nearest:
        return UserError(f"unknown {what} '{name}'. Did you mean '{by_lower_case[nearest[0]]}'?")
    options = ", ".join(by_lower_case.values()) or "none"
    return UserError(f"unknown {what} '{name}'. Choose from: {options}.")


def note(message: str) -> None:
    """Progress and warnings stay off standard output, which holds only tables."""
    print(message, file=sys.stderr, flush=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
