"""A table of plain text, ready for any format."""

from dataclasses import dataclass, field

ABSENT = "-"


@dataclass
class Table:
    """A title, a header, rows of cells and the lines under them."""

    title: str
    header: list[str]
    rows: list[list[str]]
    footer: list[str] = field(default_factory=list)
    text_columns: int = 1
    """How many of the first columns hold words, which are set flush left."""
    folded: bool = False
    """Whether a page shows it only on request."""


def figure(value: float | None, places: int = 1, signed: bool = False) -> str:
    """A score as it is printed. One that rounds to zero has no minus sign."""
    return ABSENT if value is None else f"{value:{'+' * signed}z.{places}f}"
