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
    rule: str | None = None
    """How its models were selected."""
    best: list[tuple[int, int]] = field(default_factory=list)
    """The row and column of each cell that has the best mean of its column."""
    long_columns: int = 0
    """How many of the last columns are too long for a line or a page, and go under their row."""

    @property
    def heading(self) -> str:
        """The title, with the rule."""
        return f"{self.title}. Model selection: {self.rule}" if self.rule else self.title


def figure(value: float | None, places: int = 1, signed: bool = False) -> str:
    """A score as it is printed. One that rounds to zero has no minus sign."""
    return ABSENT if value is None else f"{value:{'+' * signed}z.{places}f}"
