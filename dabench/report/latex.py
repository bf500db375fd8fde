"""A table as a LaTeX float that needs only the package `booktabs`."""

import re
import unicodedata

from dabench.report.layout import lines_below, padded, printable, short_part
from dabench.report.table import ABSENT, Table

_LETTERS = {
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", '"': "''"},
    **{"±": r"$\pm$", "→": r"$\rightarrow$", "√": r"$\surd$", "−": "$-$", "×": r"$\times$"},
    **{"†": r"$^\dagger$", "‡": r"$^\ddagger$", "§": r"$^{\S}$", "°": r"$^\circ$"},
    **{"↑": r"$\uparrow$", "↓": r"$\downarrow$"},
}
_NARROW, _WIDE, _GAP = 345, 410, 3
"""In points: `article`'s text width, about a one-column conference paper's, and half a gap."""
_SIZES = {"small": 4.7, "footnotesize": 4.35, "scriptsize": 4.1}
"""The points that a digit takes."""
_LINES = 44
"""A float cannot cross a page."""


def latex(table: Table) -> str:
    """In the largest type that fits. Too many columns are stacked, and too many rows continued."""
    size, blocks = _fit(table)
    cells = [[_cell(cell) for cell in short_part(table, row)] for row in table.rows]
    for row, column in table.best:
        cells[row][column] = rf"\textbf{{\boldmath {cells[row][column]}}}"
    width = int(_NARROW / _SIZES["scriptsize"])
    below = [lines_below(table, row, width) for row in table.rows]
    height = len(blocks) * (1 + max(map(len, below), default=0))
    step = max(1, _LINES // height)
    notes = " ".join(line if line.endswith(".") else f"{line}." for line in table.footer)
    lines = []
    for start in range(0, len(cells), step):
        rows = slice(start, start + step)
        lines += [
            r"\begin{table}[htbp]",
            rf"\caption{{{escape(table.heading)}{' (continued)' * bool(start)}.}}",
            *[rf"\label{{{label_of(table)}}}"] * (not start),
            rf"\centering\{size}\setlength{{\tabcolsep}}{{{_GAP}pt}}",
            *(_tabular(table, cells[rows], below[rows], columns) for columns in blocks),
            *[rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {escape(notes)}}}"] * bool(notes),
            r"\end{table}",
        ]
    return "\n".join(lines)


def label_of(table: Table) -> str:
    """What `\\ref` takes. It follows from the heading, so it survives new rows and numbers."""
    words = re.findall(r"[a-z0-9]+", f"{table.title} {table.rule or ''}".lower())
    return "tab:" + "-".join(words)


def with_unique_labels(document: str) -> str:
    """Number the labels that headings such as `a+b` and `a-b` would share."""
    seen: list[str] = []

    def numbered(found: re.Match[str]) -> str:
        seen.append(found[0])
        return found[0] + (f":{n}" if (n := seen.count(found[0])) > 1 else "")

    return re.sub(r"^\\label\{[^}]*", numbered, document, flags=re.MULTILINE)


def escape(text: str) -> str:
    """Text that sets as itself."""
    text = "".join(map(_letter, unicodedata.normalize("NFC", printable(text))))
    return text.replace("--", "-{}-")


def _digits(text: str) -> float:
    """About how many digits a text is as wide as."""
    widths = dict.fromkeys(" .,-()[]il|", 0.65) | dict.fromkeys("→MW", 2.0)
    plain = (_letter(one) if _letter(one).startswith("U+") else one for one in text)
    return sum(
        widths.get(one, 1.05 if one.isdigit() or (one.islower() and one not in "mw") else 1.55)
        for one in "".join(plain)
    )


def _fit(table: Table) -> tuple[str, list[list[int]]]:
    """The size of type, and the columns of each block. Every block has the text columns."""
    header, *rows = (short_part(table, row) for row in (table.header, *table.rows))
    lengths = [max(map(_digits, column)) for column in zip(header, *rows, strict=True)]
    for column in {column for _, column in table.best}:  # Bold type is wider.
        lengths[column] = max(lengths[column], *(1.13 * _digits(row[column]) for row in rows))
    for size, digit in _SIZES.items():
        widths = [length * digit + 2 * _GAP for length in lengths]
        if sum(widths) <= _NARROW:
            return size, [list(range(len(widths)))]
    texts = list(range(min(table.text_columns, len(widths))))
    blocks = [texts.copy()]
    for column in range(len(texts), len(widths)):
        if blocks[-1] != texts and sum(widths[own] for own in (*blocks[-1], column)) > _WIDE:
            blocks.append(texts.copy())
        blocks[-1].append(column)
    return size, blocks


def _tabular(
    table: Table, cells: list[list[str]], below: list[list[str]], columns: list[int]
) -> str:
    shown = [
        [row[column] for column in columns] for row in (list(map(_cell, table.header)), *cells)
    ]
    header, *rows = (" & ".join(row) + r" \\" for row in padded(shown, table.text_columns))
    span, body = rf"\multicolumn{{{len(columns)}}}{{l}}", []
    for row, lines in zip(rows, below, strict=True):
        body += [row, *(rf"{span}{{\scriptsize\quad {escape(line.strip())}}} \\" for line in lines)]
    alignment = "".join("l" if column < table.text_columns else "c" for column in columns)
    # The box centres a table that is a little wider than the text.
    start = rf"\par\smallskip\makebox[\linewidth]{{\begin{{tabular}}{{{alignment}}}"
    return "\n".join(
        [start, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}}"]
    )


def _cell(text: str) -> str:
    if text.rstrip("*‡†§") == ABSENT:
        return "--" + escape(text.removeprefix(ABSENT))
    return escape(re.sub(r"(?<![^\s(=→])-(?=\d)", "−", text))


def _letter(letter: str) -> str:
    if letter in _LETTERS or letter.isascii():
        return _LETTERS.get(letter, letter)
    name = unicodedata.name(letter, "")
    if letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ":
        word = name.split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{word.lower() if letter.islower() else word.capitalize()}$"
    # Plain LaTeX can set the usual accented letters, and stops at any other character.
    if re.fullmatch(r"LATIN \w+ LETTER \w WITH (ACUTE|GRAVE|CIRCUMFLEX|DIAERESIS|TILDE)", name):
        return letter if ord(letter) < 0x180 else unicodedata.normalize("NFD", letter)[0]
    return letter if letter in "ßçÇøØåÅæÆłŁčČšŠžŽőŐűŰ–—‘’“”…" else f"U+{ord(letter):04X}"
