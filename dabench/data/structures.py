"""Inputs and labels with structure.

A dict or a tuple holds fields. A field is a tensor or an array with a row for each example, or a
list with an item for each, as boxes and graphs need.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

Structure = Any
"""A field, or a dict or a tuple of structures."""
_DTYPES = {"f": np.float32, "i": np.int64, "b": np.int64}


def map_fields(function: Callable[..., Any], first: Structure, *others: Structure) -> Structure:
    """The same structure, with `function` applied to the corresponding fields of each."""
    if isinstance(first, dict):
        return {k: map_fields(function, v, *(one[k] for one in others)) for k, v in first.items()}
    if isinstance(first, tuple):
        return tuple(map_fields(function, *fields) for fields in zip(first, *others, strict=True))
    return function(first, *others)


def fields(structure: Structure) -> Iterator[Any]:
    """Each field in turn."""
    if isinstance(structure, dict | tuple):
        for inner in structure.values() if isinstance(structure, dict) else structure:
            yield from fields(inner)
    else:
        yield structure


def arrays(structure: Structure) -> Iterator[Any]:
    """Each field in turn, and of a list the arrays or objects in its items."""
    for field in fields(structure):
        if isinstance(field, list):
            yield from (array for item in field for array in arrays(item))
        else:
            yield field


def length(structure: Structure) -> int:
    """How many examples it holds."""
    return len(next(fields(structure)))


def take(structure: Structure, rows: Tensor | np.ndarray | slice) -> Structure:
    """Some of the examples."""

    def take_field(field: Any) -> Any:
        if isinstance(field, list) and not isinstance(rows, slice):
            return [field[row] for row in rows.tolist()]
        if isinstance(field, Tensor) and isinstance(rows, Tensor):
            return field.index_select(0, rows)  # Faster than indexing.
        return field[rows]

    return map_fields(take_field, structure)


def cat(structures: Sequence[Structure]) -> Structure:
    """The examples of all of them, one after another."""

    def join(*parts: Any) -> Any:
        if isinstance(parts[0], list):
            return [item for part in parts for item in part]
        return torch.cat(parts) if len(parts) > 1 else parts[0]

    return map_fields(join, *structures)


def to_device(structure: Structure, device: torch.device | str) -> Structure:
    """Arrays become tensors, of float32 or int64 unless they hold bytes."""

    def move(field: Any) -> Any:
        if isinstance(field, list):
            return [to_device(item, device) for item in field]
        if isinstance(field, np.ndarray):
            field = torch.from_numpy(np.require(field, _DTYPES.get(field.dtype.kind), ["C", "W"]))
        return field.to(device) if hasattr(field, "to") else field

    return map_fields(move, structure)


def to_numpy(structure: Structure) -> Structure:
    """Tensors become arrays on the host."""

    def convert(field: Any) -> Any:
        if isinstance(field, list):
            return list(map(to_numpy, field))
        if not isinstance(field, Tensor):
            return field
        numpy_lacks_it = field.dtype == torch.bfloat16
        return (field.float() if numpy_lacks_it else field).detach().cpu().numpy()

    return map_fields(convert, structure)


def shapes(structure: Structure) -> Structure:
    """The shape of one example in each field; None for a list."""
    return map_fields(lambda f: tuple(f.shape[1:]) if isinstance(f, Tensor) else None, structure)
