"""Reads a short table with a header, whose cells may be text or empty."""

import csv
import re
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple

from eos_tov.errors import InputError, require
from eos_tov.io.cells import (
    SEPARATORS,
    count_numbers,
    is_comment,
    is_decimal,
    strip_comment,
)
from eos_tov.io.columns import Column, count_quantities
from eos_tov.io.content import Limits, decode_text, read_content, read_sheets, report_corruption
from eos_tov.io.header import MAX_HEADER_LINES, apply_units_row, split_headings

_SECOND_HEADER = "is a second header. Merge all rows under one header."
_RULE = re.compile(r"[\W_]*$|\s*\\(hline|\w+rule|begin|end|cline|centering|label|caption)\b.*")
# Between cells that spaces separate, a sign of an error does not start a new cell.
_SPACED_ERROR = re.compile(r"(?<=\d)\s*(±|\+/?-|\$?\\pm\$?)\s*(?=[\d.])")


Classifier = Callable[[list[str]], list[Column]]  # of all the headings in a line


class Records(NamedTuple):
    header_line: int
    columns: list[Column]
    rows: dict[int, list[str]]  # by line number; padded to the header's width
    comments: dict[int, str]  # all text outside the cells


def _read_columns(line: str, separator: str, classify: Classifier) -> list[Column]:
    """None of a header's cells is a number."""
    options = list(split_headings(strip_comment(line) or line, separator))
    headers = (classify(x) for x in (options if separator == " " else options[:1]))
    columns = max(headers, key=count_quantities)
    return [] if count_numbers([column.heading for column in columns]) else columns


def _rank_header(line: str, separator: str, classify: Classifier) -> tuple[bool, int, bool, bool]:
    """Prose also has known words, but among many others."""
    columns = _read_columns(line, separator, classify) if separator in line else []
    count = count_quantities(columns)
    is_dense = count > 1 and (separator != " " or 2 * count > len(columns))
    return is_dense, count, not is_comment(line), separator != " "


def _find_header(lines: list[str], classify: Classifier) -> tuple[int, str]:
    """Its index and separator. Refuses rows above it, which would be lost."""
    ranks = {
        index: max((_rank_header(line, x, classify), x) for x in SEPARATORS)
        for index, line in enumerate(lines[:MAX_HEADER_LINES])
        if line.strip() and len(line) < 2000
    }
    header = max(ranks, key=lambda index: (ranks[index][0], -index), default=0)
    require(
        ranks and ranks[header][0][1] > 1,
        "found no header row. Name the columns, as in\n  name,mass,mass_err,radius,radius_err",
    )
    has_header_above = False
    for index in (i for i in ranks if i < header and strip_comment(lines[i]).strip()):
        cells = [cell for cell in re.split(r"[\s,;|&±(){}^_$]+", lines[index]) if cell]
        decimals = [cell for cell in cells if is_decimal(cell)]
        is_row = bool(decimals) and 3 * (count := count_numbers(cells)) >= len(cells) and count > 1
        require(
            not (is_row or (has_header_above and ranks[index][0][1] < 2)),
            f"row {index + 1} lies above the header in row {header + 1}. Merge all rows under one "
            "header, with empty cells for what is not measured; or put # before a title.",
        )
        has_header_above |= ranks[index][0][1] == len(cells) > 1
    return header, ranks[header][1]


def _split_rows(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    body = [
        x if not _RULE.fullmatch(x) or '"' in x else "" for x in map(strip_comment, lines[start:])
    ]
    if separator == " ":
        body = [" ".join(_SPACED_ERROR.sub("±", line).split()) for line in body]
    reader = csv.reader((f"{line}\n" for line in body), delimiter=separator, skipinitialspace=True)
    number = start + 1
    for record in reader:
        cells = [cell.strip() for cell in record]
        # An unclosed quote runs on through later rows, which would vanish.
        require(
            not any(separator in tail for cell in cells for tail in cell.split("\n")[1:]),
            f"row {number}: a quote is not closed on its line.",
        )
        if any(cells):
            yield number, cells
        number = start + 1 + reader.line_num


def read_records(
    path: Path, classify: Classifier, limits: Limits, text_quantities: Container[str | None]
) -> Records:
    """Cells stay text. A repeated header is skipped, and a different one refused."""
    with report_corruption():
        kind, data = read_content(path, limits)
        require(kind in ("text", "workbook"), f"it is a {kind} file. Save it as CSV or .xlsx.")
        sheets = read_sheets(data) if kind == "workbook" else {"": decode_text(data)}
        require(len(sheets) < 2, f"it has several sheets: {', '.join(sheets)}. Keep one.")
        lines = re.split(r"\r\n?|\n", "".join(sheets.values()))
        require(any(map(str.strip, lines)), "it is empty. It needs a header, and a row a source.")
        index, separator = _find_header(lines, classify)
        named = columns = _read_columns(lines[index], separator, classify)
        rows = dict(_split_rows(lines, index + 1, separator))
    for number, line in enumerate(lines[index + 1 : index + 4], index + 2):
        if any(count_numbers(cells) for n, cells in rows.items() if n <= number):
            break
        if with_units := apply_units_row(columns, line, separator, text_quantities):
            columns = with_units
            rows.pop(number, None)
    limits.check_rows(len(rows))
    for number, cells in list(rows.items()):
        is_header = not count_numbers(cells) and count_quantities(classify(cells)) > 1
        if is_header and classify(cells) == named:
            del rows[number]
        elif is_header:
            raise InputError(f"row {number} {_SECOND_HEADER}")
        else:
            require(
                not any(cells[len(columns) :]),
                f"row {number}: {len(cells)} cells under {len(columns)} headings. Put quotes "
                f"around any name or number that holds the separator {separator!r}.",
            )
            rows[number] = (cells + [""] * len(columns))[: len(columns)]
    for number, line in enumerate(lines[index + 1 : max(rows, default=0)], index + 2):
        other = _read_columns(line, separator, classify) if is_comment(line) else []
        is_header = len(other) > 1 and all(column.quantity for column in other)
        require(not is_header or other == named, f"row {number} {_SECOND_HEADER}")
    comments = {
        number: line if number <= index else line[len(strip_comment(line)) :]
        for number, line in enumerate(lines, 1)
        if number != index + 1
    }
    return Records(index + 1, columns, rows, {n: text for n, text in comments.items() if text})
