"""Tables as terminal text, Markdown and LaTeX. A user's text stays text in each."""

import re
import unicodedata
from collections.abc import Callable

from rich.cells import cell_len

from dabench.report.table import Table

_LATEX = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", '"': "''"},
    **{"±": r"$\pm$", "→": r"$\rightarrow$", "√": r"$\surd$", "−": "$-$", "×": r"$\times$"},
    **{"†": r"$^\dagger$", "‡": r"$^\ddagger$", "§": r"$^{\S}$", "°": r"$^\circ$"},
}


def terminal(table: Table) -> str:
    """Aligned columns between rules."""
    header, *rows = _padded(table, _printable)
    rule = "─" * cell_len("   ".join(header))
    lines = ["   ".join(row).rstrip() for row in (header, *rows)]
    title, *footer = map(_printable, (table.title, *table.footer))
    return "\n".join([title, rule, lines[0], rule, *lines[1:], rule, *footer])


def markdown(table: Table) -> str:
    """A pipe table, with its title and footer."""
    header, *rows = _padded(table, _markdown)
    rule = [
        "-" * len(cell) if number < table.text_columns else "-" * (len(cell) - 1) + ":"
        for number, cell in enumerate(header)
    ]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
    footer = "  \n".join(re.sub(r"^([-+])", r"\\\1", _markdown(line)) for line in table.footer)
    return "\n".join([f"### {_markdown(table.title)}", "", *lines, "", footer]).rstrip()


def latex(table: Table) -> str:
    """Needs no package, so that it can be pasted into any document."""
    header, *rows = (" & ".join(row) + r" \\" for row in _padded(table, _latex))
    alignment = "l" * table.text_columns + "c" * (len(table.header) - table.text_columns)
    notes = [line if line.endswith(".") else f"{line}." for line in (table.title, *table.footer)]
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            rf"\caption{{{_latex(' '.join(notes))}}}",
            r"\end{table}",
        ]
    )


def _padded(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    rows = [list(map(escape, row)) for row in (table.header, *table.rows)]
    widths = [max(3, *map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        for number, (cell, width) in enumerate(zip(row, widths, strict=True)):
            gap = " " * (width - cell_len(cell))
            row[number] = cell + gap if number < table.text_columns else gap + cell
    return rows


def _printable(text: str) -> str:
    """A line break or an escape sequence in a name must not act."""
    return "".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in text)


def _markdown(text: str) -> str:
    # An underscore inside a word is already plain text.
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _printable(text))


def _latex(text: str) -> str:
    text = "".join(map(_latex_letter, unicodedata.normalize("NFC", _printable(text))))
    return text.replace("--", "-{}-")


def _latex_letter(letter: str) -> str:
    if letter in _LATEX or letter.isascii():
        return _LATEX.get(letter, letter)
    name = unicodedata.name(letter, "")
    if greek := re.fullmatch(r"GREEK SMALL LETTER (?!FINAL|OMICRON)(\w+)", name):
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
    # Plain LaTeX can set the usual accented letters, and stops at any other character.
    if re.fullmatch(r"LATIN \w+ LETTER \w WITH (ACUTE|GRAVE|CIRCUMFLEX|DIAERESIS|TILDE)", name):
        return letter if ord(letter) < 0x180 else unicodedata.normalize("NFD", letter)[0]
    return letter if letter in "ßçÇøØåÅæÆłŁčČšŠžŽ" else f"U+{ord(letter):04X}"


RENDERERS = {"terminal": terminal, "markdown": markdown, "latex": latex}
