"""Tables as plain text, and as LaTeX that needs no package."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import NamedTuple

_LATEX_ROWS_PER_PAGE = 28
_ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    # Brackets and an asterisk would be arguments of the line break before them.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "`": r"\`{}", '"': "''"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "⊙": r"$\odot$", "☉": r"$\odot$"},
    **{"\N{MINUS SIGN}": "$-$", "\N{EN DASH}": "--", "\N{EM DASH}": "---", "×": r"$\times$"},
    **{"ł": r"\l{}", "Ł": r"\L{}", "ø": r"\o{}", "Ø": r"\O{}", "ß": r"\ss{}", "æ": r"\ae{}"},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_GREEK |= {letter: _GREEK[letter.lower()].title() for letter in "ΓΔΘΛΞΠΣΥΦΨΩ"}


class Cell(NamedTuple):
    text: str
    latex: str


class Table(NamedTuple):
    """The first column names the row."""

    title: str
    headings: list[Cell]
    rows: list[list[Cell]]
    notes: Sequence[str] = ()


def _escape_character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character in _GREEK:
        return f"$\\{_GREEK[character]}$"
    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{base}}}"
    if character.isspace():
        return " "
    return character if " " <= character <= "~" else f"(U+{ord(character):04X})"


def escape_latex(text: str) -> str:
    """ASCII that prints as `text`. A character that LaTeX lacks prints as its code point."""
    return "".join(map(_escape_character, unicodedata.normalize("NFC", text)))


def typeset_units(text: str) -> str:
    """`escape_latex`, with the units that eos-tov's own labels and notes use."""
    latex = re.sub(r"\bfm\\\^\{\}(-?\d)", r"fm$^{\1}$", escape_latex(text))
    for plain, symbol in (("Msun", r"$M_\odot$"), (r"n\_sat", r"$n_\mathrm{sat}$")):
        latex = latex.replace(f" {plain}", f" {symbol}")
    return latex


def build_text_cell(text: str) -> Cell:
    return Cell("".join(x if x.isprintable() else " " for x in text), escape_latex(text))


def format_text_table(table: Table, max_rows: int) -> Iterator[str]:
    rows = [[cell.text for cell in row] for row in (table.headings, *table.rows[:max_rows])]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [
        "   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    ]
    yield from (build_text_cell(table.title).text, lines[0], "-" * len(lines[0]), *lines[1:])
    if len(table.rows) > max_rows:
        yield f"... and {len(table.rows) - max_rows:,} more rows, which the other formats have."
    yield from (build_text_cell(note).text for note in table.notes)


def format_latex_table(table: Table) -> Iterator[str]:
    """A long table continues in further floats, each on a page of its own."""

    def format_row(cells: list[Cell]) -> str:
        return " & ".join(cell.latex for cell in cells) + r" \\"

    pages = list(batched(table.rows, _LATEX_ROWS_PER_PAGE))
    for index, rows in enumerate(pages):
        caption = " ".join([f"{table.title}.", *(["Continued."] if index else table.notes)])
        yield r"\begin{table*}"
        yield rf"\caption{{{typeset_units(caption)}}}"
        yield r"\centering\renewcommand{\arraystretch}{1.3}"
        yield rf"\begin{{tabular}}{{l{'c' * (len(table.headings) - 1)}}}"
        yield from (r"\hline", format_row(table.headings), r"\hline")
        yield from map(format_row, rows)
        yield from (r"\hline", r"\end{tabular}", r"\end{table*}")
        if len(pages) > 1:  # LaTeX holds only a few floats at a time
            yield r"\clearpage"
