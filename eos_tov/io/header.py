"""Reads the names and units of columns from the lines of text around them."""

import re
from collections.abc import Container, Iterator, Sequence

from eos_tov.errors import InputError, require
from eos_tov.io.block import Block
from eos_tov.io.cells import MISSING, count_numbers, is_comment, is_decimal, split_line
from eos_tov.io.columns import Column, Vocabulary, count_quantities
from eos_tov.io.units import parse_unit

MAX_HEADER_LINES = 200
_PREFIX = re.compile(
    r"(?i)^\s*[#%!/]+ *(\t(?=.*\t))?|^\W*(columns?|cols|fields|format)\s*[:=][,;]?"
)
_ENUMERATOR = re.compile(r"^\(?\d+[:).]\s*(?=\D|$)")
_BRACKET = re.compile(r"\s*([(\[].*?[)\]])")
_UNIT_LIKE = re.compile(r"^[(\[]\D|(?<![\d.])10\^|\de[+-]?\d|\w/\w?m")
_NUMERIC_CELL = re.compile(r"[$+-]?\d\S*|.*±.*")
_NO_UNIT = {*MISSING, "unit", "units"}
_COLUMN_LINE = re.compile(r"(?i)\W*col(?:umn)?\.?\s*(\d+)\s*[:=.)-]\s*(.*)")
_UNIT_IN_SENTENCE = re.compile(r"(?i)\b(?:in units of|in) ((?:solar )?\S+)")


def split_headings(line: str, separator: str) -> Iterator[list[str]]:
    """Each way to split a line into headings, which may be spaced unlike the rows."""
    line = _PREFIX.sub("", _PREFIX.sub("", line))
    if separator != " ":
        yield split_line(line, separator)
    if "  " in line or "\t" in line:
        yield re.split(r"\s{2,}|\t", line.strip())
    yield split_line(_BRACKET.sub(lambda unit: "".join(unit[1].split()), line), " ")
    yield split_line(line, " ")
    if separator != "," and "," in line:
        yield split_line(line, ",")


def classify_headings(headings: Sequence[str], words: Vocabulary) -> list[Column]:
    return [words.classify(_ENUMERATOR.sub("", heading)) for heading in headings]


def _is_units_row(cells: list[str]) -> bool:
    """An unknown unit counts too, so that it is refused and not dropped."""
    others = [cell for cell in cells if not parse_unit(cell)]
    if any(_NUMERIC_CELL.fullmatch(cell) for cell in others):
        return False
    return len(others) < len(cells) or any(map(_UNIT_LIKE.search, others))


def apply_units_row(
    columns: list[Column], line: str, separator: str, text_quantities: Container[str | None] = ()
) -> list[Column] | None:
    """The columns with the units of this line; None if it is not a row of units."""
    measured = [
        i for i, x in enumerate(columns) if x.quantity and x.quantity not in text_quantities
    ]
    is_misaligned = False
    for cells in split_headings(line, separator):
        filled = [cell for cell in cells if cell.strip("()[]").lower() not in _NO_UNIT]
        has_only_units = bool(filled) and all(map(parse_unit, filled))
        # A column of text has no unit, so the row may be shorter than the header.
        indices = range(len(columns)) if len(cells) == len(columns) else measured
        if len(indices) != len(cells):
            is_misaligned |= has_only_units and len(filled) > 1
            continue
        units = {i: cell for i, cell in zip(indices, cells, strict=True) if cell in filled}
        if any(
            columns[i].quantity in text_quantities and x[0] not in "([" for i, x in units.items()
        ):
            return None
        if has_only_units or (measured and len(cells) == len(columns) and _is_units_row(filled)):
            return [
                column._replace(unit=column.unit or units.get(index, "").strip("()[]"))
                for index, column in enumerate(columns)
            ]
    require(
        not (is_misaligned and measured),
        f"the units in {line.strip()[:60]!r} do not line up with the {len(columns)} columns. Put "
        "each in its heading, in brackets.",
    )
    return None


def _match_header(line: str, block: Block, words: Vocabulary) -> list[Column] | None:
    """A header may omit empty columns, and a first column that numbers the rows."""
    width = len(block.columns)
    filled = [index for index, cells in enumerate(block.columns) if cells[0].strip()]
    first_cells = [cell.strip() for cell in block.columns[0][:4]]
    is_numbered = width > 2 and first_cells in ([*"0123"], [*"1234"])
    alignments = [range(width), filled, *[range(1, width)] * is_numbered]
    best = None
    for headings in split_headings(line, block.separator):
        indices = next((x for x in alignments if len(x) == len(headings)), None)
        if indices is None or any(x[:1] in "[(" and parse_unit(x) for x in headings):
            continue
        columns = classify_headings(headings, words)
        if (
            is_numbered
            and width > 3
            and indices[0] == 0
            and columns[0].quantity
            and columns[0].unit
        ):
            indices = [*indices[1:], width]  # LALSimulation also has a heading of two words
        if count_quantities(columns) > 1:
            by_index = dict(zip(indices, columns, strict=True))
            return [by_index.get(index, Column()) for index in range(width)]
        is_text = not (count_numbers(headings) or all(map(parse_unit, headings)))
        if (
            len(headings) == width
            and (count_quantities(columns) or is_text)
            and not is_comment(line)
        ):
            best = best or columns
    return best


def _read_column_sentences(lines: list[str], width: int, words: Vocabulary) -> list[Column]:
    """Lines such as "# Column 1: Radius in kilometers", as Maryland's NICER files have."""
    columns = [Column()] * width
    for match in filter(None, map(_COLUMN_LINE.match, lines)):
        tokens = match[2].replace(",", " ").split()[:6]
        spans = ((start, stop) for start in range(len(tokens)) for stop in range(6, start, -1))
        named = (words.classify(" ".join(tokens[start:stop])) for start, stop in spans)
        column = next((x for x in named if x.quantity and len(x.heading) > 1), Column())
        if len(tokens) < 3:
            column = words.classify(match[2])
        unit = _UNIT_IN_SENTENCE.search(match[2])
        if 0 < int(match[1]) <= width:
            stated = unit[1] if unit and parse_unit(unit[1]) else ""
            columns[int(match[1]) - 1] = column._replace(
                heading=match[2], unit=column.unit or stated
            )
    return columns


def find_header(block: Block, words: Vocabulary) -> list[Column]:
    """From the nearest line above the numbers that names them. A comment has lower priority."""
    first, last, width = int(block.line_numbers[0]), int(block.line_numbers[-1]), len(block.columns)
    above = [x for x in block.other_lines.items() if x[0] < first][-MAX_HEADER_LINES:]
    columns, header_number = None, first
    for number, line in sorted(above, key=lambda x: (is_comment(x[1]), -x[0])):
        if found := _match_header(line, block, words):
            if columns is None or count_quantities(found) > 1:
                columns, header_number = found, number
            if count_quantities(found) > 1:
                break
    if columns is None or count_quantities(columns) < 2:
        sentences = _read_column_sentences([line for _, line in above], width, words)
        columns = sentences if count_quantities(sentences) > 1 or not columns else columns
    named = columns
    nearest = [x for x in above if x[0] >= header_number - 1 and x[0] != header_number]
    for number, line in nearest:
        cells = split_line(line, block.separator)
        if with_units := apply_units_row(columns, line, block.separator):
            columns = with_units
        elif number > header_number and not is_comment(line) and not all(map(str.isdigit, cells)):
            is_row = any(map(is_decimal, cells)) and "=" not in line
            is_row |= len(cells) == width and any(cell[:1].isdigit() for cell in cells)
            require(not is_row, f"row {number}, {line.strip()[:40]!r}, is not a row of numbers.")

    between = {line: number for number, line in block.other_lines.items() if first < number < last}
    for line, number in list(between.items())[:MAX_HEADER_LINES]:
        other = _match_header(line, block, words)
        if other is None or count_quantities(other) < 2:
            other = apply_units_row(named, line, block.separator)
        if other and [x[1:] for x in other] not in ([x[1:] for x in y] for y in (named, columns)):
            raise InputError(
                f"row {number} is a second header, unlike the first. Give each table a file of its "
                "own, or merge them under one header."
            )
    return columns
