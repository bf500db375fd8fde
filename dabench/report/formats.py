"""Tables as terminal text, Markdown and LaTeX. A user's text stays text in each."""

import re
from collections.abc import Callable
from dataclasses import replace

from rich.cells import cell_len

from dabench.report.latex import latex
from dabench.report.layout import lines_below, padded, printable, short_part, wrapped
from dabench.report.table import Table

WIDTH = 100
BEST = "▸"


def terminal(table: Table) -> str:
    """Aligned columns between rules."""
    cells = _marked(table, printable, f"{BEST}{{}}")
    header, *rows = padded([short_part(table, row) for row in cells], table.text_columns)
    rule = "─" * cell_len("   ".join(header))
    lines = [*wrapped(table.heading, WIDTH), rule, "   ".join(header).rstrip(), rule]
    for row, whole in zip(rows, table.rows, strict=True):
        lines += ["   ".join(row).rstrip(), *lines_below(table, whole, WIDTH)]
    return "\n".join(
        [*lines, rule, *(own for line in table.footer for own in wrapped(line, WIDTH))]
    )


def markdown(table: Table) -> str:
    """A pipe table, with its title and footer."""
    header, *rows = padded(_marked(table, _markdown, "**{}**"), table.text_columns)
    rule = [
        "-" * len(cell) if number < table.text_columns else "-" * (len(cell) - 1) + ":"
        for number, cell in enumerate(header)
    ]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    footer = "  \n".join(re.sub(r"^([-+])", r"\\\1", _markdown(line)) for line in table.footer)
    return "\n".join([f"### {_markdown(table.heading)}", "", *lines, "", footer]).rstrip()


RENDERERS = {"terminal": terminal, "markdown": markdown, "latex": latex}


def with_notes_once(tables: list[Table], form: str) -> list[Table]:
    """Each line of a footer where it first applies. A LaTeX float stands alone, and keeps all."""
    key = f"{BEST} The best mean of its column." if form == "terminal" else "Bold: the best mean."
    seen: set[str] = set()
    trimmed = []
    for table in tables:
        footer = [line for line in [*table.footer, *[key] * bool(table.best)] if line not in seen]
        seen.update(footer if form != "latex" else ())
        trimmed.append(replace(table, footer=footer))
    return trimmed


def _marked(table: Table, escape: Callable[[str], str], mark: str) -> list[list[str]]:
    header, *rows = (list(map(escape, row)) for row in (table.header, *table.rows))
    for row, column in table.best:
        rows[row][column] = mark.format(rows[row][column])
    return [header, *rows]


def _markdown(text: str) -> str:
    # An underscore inside a word is already plain text.
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
