"""Search spaces, written as in the papers: `10^U(-5, -3.5)`, `floor(2^U(3, 9))`, `[0, 0.5]`."""

import math
import random
import re
from functools import cache
from typing import Any

from dabench.errors import UserError
from dabench.files import digest

_NUMBER = r"([-+]?[\d.]+(?:e[-+]?\d+)?)"
_RANGE = re.compile(rf"(floor\()?(?:{_NUMBER}\^)?U\({_NUMBER},{_NUMBER}\)(?(1)\))")


def sample(key: str, space: Any, trial: int, draw: int) -> Any:
    """One key's value in a draw.

    Each key has its own generator. So all algorithms share a draw's learning rate, and adding a
    key to a space leaves the others' values alone.
    """
    return at(key, space, random.Random(int(digest([key, trial, draw]), 16)).random())


def at(key: str, space: Any, quantile: float) -> Any:
    """The value that lies a share `quantile`, in [0, 1), of the way through a space."""
    if isinstance(space, list) and space:
        return space[int(quantile * len(space))]
    floor, base, low, high = _parse(key, str(space))
    value = low + quantile * (high - low)
    if base:
        value = base**value
    return math.floor(value) if floor else value


def extremes(key: str, space: Any) -> list[Any]:
    """The values that must be legal for every draw to be."""
    if isinstance(space, list) and space:
        return space
    return [at(key, space, 0.0), at(key, space, 1 - 1e-9)]


@cache
def _parse(key: str, space: str) -> tuple[bool, float, float, float]:
    parts = _RANGE.fullmatch(space.replace(" ", "").replace("−", "-"))
    if not parts:
        raise UserError(
            f"cannot read the search space of {key}, '{space}'. Write a list of choices, "
            "U(a, b), 10^U(a, b) or floor(2^U(a, b))."
        )
    low, high = float(parts[3]), float(parts[4])
    if low >= high:
        raise UserError(f"the search space of {key}, '{space}', must go from low to high")
    return bool(parts[1]), float(parts[2] or 0), low, high
