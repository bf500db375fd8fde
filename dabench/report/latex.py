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
    **{"↑": r"$^\uparrow$", "↓": r"$^\downarrow$"},
}
_PAGE, _GAP = 345, 3
"""In points: the width of `article`'s text, the narrowest in use, and half the column gap."""
_SIZES = {"small": 4.7, "footnotesize": 4.35, "scriptsize": 4.1}
"""The points that a digit takes."""


def latex(table: Table) -> str:
    """In the largest type that fits the page; in several blocks of columns if none does."""
    header, *rows = (short_part(table, row) for row in (table.header, *table.rows))
    lengths = [max(map(_digits, column)) for column in zip(header, *rows, strict=True)]
    for column in {column for _, column in table.best}:
        lengths[column] = max(lengths[column], *(1.13 * _digits(row[column]) for row in rows))
    for size, character in _SIZES.items():  # noqa: B007
        blocks = _blocks([n * character + 2 * _GAP for n in lengths], table.text_columns)
        if len(blocks) == 1:
            break
    cells = [[_cell(cell) for cell in row] for row in (header, *rows)]
    for row, column in table.best:
        cells[row + 1][column] = rf"\textbf{{\boldmath {cells[row + 1][column]}}}"
    notes = " ".join(line if line.endswith(".") else f"{line}." for line in table.footer)
    return "\n".join(
        [
            r"\begin{table}[htbp]",
            rf"\caption{{{escape(table.heading)}.}}",
            rf"\label{{{label_of(table)}}}",
            rf"\centering\{size}\setlength{{\tabcolsep}}{{{_GAP}pt}}",
            *(_tabular(table, cells, columns) for columns in blocks),
            *[rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {escape(notes)}}}"] * bool(notes),
            r"\end{table}",
        ]
    )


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


def _blocks(widths: list[float], text_columns: int) -> list[list[int]]:
    """Each block repeats the text columns."""
    blocks = [list(range(min(text_columns, len(widths))))]
    for column in range(text_columns, len(widths)):
        is_full = sum(widths[own] for own in (*blocks[-1], column)) > _PAGE
        if is_full and len(blocks[-1]) > text_columns:
            blocks.append(list(range(text_columns)))
        blocks[-1].append(column)
    return blocks


def _tabular(table: Table, cells: list[list[str]], columns: list[int]) -> str:
    shown = padded([[row[column] for column in columns] for row in cells], table.text_columns)
    header, *rows = (" & ".join(row) + r" \\" for row in shown)
    body = []
    for line, row in zip(rows, table.rows, strict=True):
        below = lines_below(table, row, int(_PAGE / _SIZES["scriptsize"]))
        span = rf"\multicolumn{{{len(columns)}}}{{l}}"
        body += [line, *(rf"{span}{{\scriptsize\quad {escape(own.strip())}}} \\" for own in below)]
    alignment = "".join("l" if column < table.text_columns else "c" for column in columns)
    lines = [r"\toprule", header, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([rf"\par\smallskip\begin{{tabular}}{{{alignment}}}", *lines, r"\end{tabular}"])


def _cell(text: str) -> str:
    if text.rstrip("*‡†§") == ABSENT:
        return "--" + escape(text.removeprefix(ABSENT))
    return escape(re.sub(r"(?<![^\s(=→])-(?=\d)", "−", text))


def _letter(letter: str) -> str:
    if letter in _LETTERS or letter.isascii():
        return _LETTERS.get(letter, letter)
    name = unicodedata.name(letter, "")
    if greek := re.fullmatch(r"GREEK SMALL LETTER (?!FINAL|OMICRON)(\w+)", name):
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"
    # Plain LaTeX can set the usual accented letters, and stops at any other character.
    if re.fullmatch(r"LATIN \w+ LETTER \w WITH (ACUTE|GRAVE|CIRCUMFLEX|DIAERESIS|TILDE)", name):
        return letter if ord(letter) < 0x180 else unicodedata.normalize("NFD", letter)[0]
    return letter if letter in "ßçÇøØåÅæÆłŁčČšŠžŽ" else f"U+{ord(letter):04X}"
