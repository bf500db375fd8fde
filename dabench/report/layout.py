"""Aligning and wrapping plain text, for the formats that need it."""

import re
import textwrap
import unicodedata

from rich.cells import cell_len

from dabench.report.table import Table


def printable(text: str) -> str:
    """A line break or an escape sequence in a name must not act."""
    return "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in text)


def padded(rows: list[list[str]], text_columns: int) -> list[list[str]]:
    """Cells of one width in each column: words flush left, and numbers flush right."""
    widths = [max(3, *map(cell_len, column)) for column in zip(*rows, strict=True)]

    def pad(cell: str, number: int) -> str:
        gap = " " * (widths[number] - cell_len(cell))
        return cell + gap if number < text_columns else gap + cell

    return [[pad(cell, number) for number, cell in enumerate(row)] for row in rows]


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Lines that break only at spaces; those after the first are indented further."""
    options = {"break_long_words": False, "break_on_hyphens": False}
    wrapper = textwrap.TextWrapper(width, indent, f"{indent}  ", **options)  # type: ignore[arg-type]
    return wrapper.wrap(printable(text))


def short_part(table: Table, row: list[str]) -> list[str]:
    """A row, or the header, without the long columns."""
    return row[: len(row) - table.long_columns]


def lines_below(table: Table, row: list[str], width: int) -> list[str]:
    """A row's long cells. The last is a shell command, which still runs when it is pasted."""
    if not table.long_columns:
        return []
    *texts, command = row[-table.long_columns :]
    first, *words = re.findall(r"(?:'[^']*'|\"[^\"]*\"|\S)+", printable(command))
    lines = [f"  {first}"]
    for word in words:
        if cell_len(f"{lines[-1]} {word} \\") > width:
            lines[-1] += " \\"
            lines.append(f"    {word}")
        else:
            lines[-1] += f" {word}"
    return [line for text in texts for line in wrapped(text, width, "  ")] + lines
