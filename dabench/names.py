"""Finds what a user means by a name, in whichever way they spelled it."""

import re
import unicodedata
from collections.abc import Mapping

from dabench.errors import UserError, unknown

# Marks that only join words. A sign, a decimal point or the pluses of ERM++ tell names apart.
_JOINERS = re.compile(r"(?<=[\w\s])-+>?(?=[\w\s])|\.(?!\d)|[\s_%→>(),:/]")


def fold(name: object) -> str:
    """`OfficeHome`, `office-home` and `office_home` are one name; `ERM` and `ERM++` are two."""
    text = unicodedata.normalize("NFC", str(name)).casefold().strip()
    return _JOINERS.sub("", text.replace("−", "-"))


def matches(given: object, *spellings: Mapping[str, str]) -> list[str]:
    """The keys that are spelled most like `given`: exactly, else in another case, else folded.

    Args:
        spellings: each gives one way to write every key, such as its name or its label.
    """
    for form in (str, str.casefold, fold):
        for spelled in spellings:
            if found := [key for key, text in spelled.items() if form(text) == form(str(given))]:
                return found
    return []


def match(what: str, given: object, *spellings: Mapping[str, str]) -> str:
    """The one key that `given` stands for, or an error that calls it a `what`."""
    found = matches(given, *spellings)
    if len(found) > 1:
        raise UserError(f"the {what} '{given}' could be any of {', '.join(found)}")
    if not found:
        raise unknown(what, given, spellings[0].values())
    return found[0]
