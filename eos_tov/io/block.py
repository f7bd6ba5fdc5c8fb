"""Finds the block of numbers in a text file."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from fastnumbers import check_float, try_array

from eos_tov.errors import InputError, require
from eos_tov.io.cells import (
    NUMBER,
    SEPARATORS,
    SUMMARY_LABEL,
    count_numbers,
    is_decimal,
    is_value,
    split_line,
    strip_comment,
)
from eos_tov.io.content import Limits

_SAMPLE_SIZE = 5
_MAX_CELLS = 40_000_000


class Block(NamedTuple):
    columns: list[list[str]]
    line_numbers: np.ndarray
    other_lines: dict[int, str]  # titles, headers, comments and footers, by line number
    separator: str
    numbers: dict[int, np.ndarray]  # the columns that are converted already


def _iterate_content(lines: list[str], indices: range) -> Iterator[str]:
    contents = (strip_comment(lines[index]) for index in indices)
    return (line for line in contents if line.strip(" \t,;|"))


def _sample_rows(lines: list[str]) -> tuple[str, list[list[str]]]:
    """The separator, and the rows of numbers that it gives from the middle of the file."""
    middle = len(lines) // 2
    sample = list(islice(_iterate_content(lines, range(middle, len(lines))), _SAMPLE_SIZE))
    sample += islice(_iterate_content(lines, range(middle)[::-1]), _SAMPLE_SIZE - len(sample))
    text = "".join(sample)
    candidates = [x for x in SEPARATORS if x == " " or x in text]
    for separator in (candidates[-1].replace("\t", " "), " ") if "\t\t" not in text else ():
        rows = [split_line(line, separator) for line in sample]
        if all(len(row) > 1 and all(map(check_float, row)) for row in rows):
            return separator, rows

    def rank_separator(separator: str) -> tuple[int, bool]:
        """Most numbers and least else. Only tabs can show an empty cell."""
        rows = [split_line(line, separator) for line in sample]
        cells = [cell for row in rows for cell in row]
        score = 2 * count_numbers(cells) - sum(not is_value(cell) for cell in cells)
        return score, separator == "\t" and "" in cells and len(set(map(len, rows))) == 1

    separator = max(candidates, key=rank_separator)
    rows = [split_line(line, separator) for line in sample]
    return separator, [row for row in rows if count_numbers(row) > 1]


def _split_regular(lines: list[str], separator: str, width: int) -> list[list[str]] | None:
    """The columns by a single split, if every line has `width` cells and nothing else."""
    text = f"{separator}\0{separator}".join(lines)
    if any(mark in text for mark in '#%!"\\'):
        return None
    cells = text.split(separator.strip(" ") or None)
    if len(cells) + 1 != len(lines) * (width + 1):
        return None
    is_aligned = cells[width :: width + 1].count("\0") == len(lines) - 1
    return [cells[index :: width + 1] for index in range(width)] if is_aligned else None


def _split_irregular(lines: list[str], start: int, separator: str, width: int) -> Block:
    cells: list[str] = []
    line_numbers, other_lines = [], {}
    for number, line in enumerate(lines[start:], start + 1):
        row = split_line(content := strip_comment(line), separator)
        if len(row) < width and separator == " " and content.count("\t") == width - 1:
            row = split_line(content, "\t")
        if len(row) >= width and not any(row[width:]) and any(map(NUMBER.fullmatch, row)):
            cells += row[:width]
            line_numbers.append(number)
        elif row and count_numbers(row) > row[0][:1].isalpha():  # a footer may cite a year
            raise InputError(f"row {number} has {len(row)} cells, and the other rows {width}.")
        elif line.strip(" \t,;|"):
            other_lines[number] = line
    columns = [cells[index::width] for index in range(width)]
    return Block(columns, np.array(line_numbers), other_lines, separator, {})


def _find_first_row(lines: list[str], separator: str, width: int, numeric: list[int]) -> int:
    """Its index. A row with a typing error counts, so that it is refused and not dropped."""
    rows = []
    for line in lines:
        rows.append(row := split_line(strip_comment(line), separator))
        is_wide = len(row) >= width and not any(row[width:])
        if is_wide and count_numbers(row) > 1 and all(is_value(row[i]) for i in numeric):
            break
    else:
        raise InputError("its rows differ in their number of cells. Is it a table?")
    start = len(rows) - 1
    if all(map(str.isdigit, row)):  # a row count, or the numbers of the columns
        remaining = sum(1 for _ in _iterate_content(lines, range(start + 1, len(lines))))
        first = int(row[0])
        if first == remaining or (first < 2 and row == [str(first + i) for i in range(width)]):
            return start + 1
    for index in reversed(range(start)):
        has_decimal = any(map(is_decimal, rows[index]))
        is_numeric = len(rows[index]) > 1 and all(map(is_value, rows[index]))
        if has_decimal and (is_numeric or len(rows[index]) == width):
            start = index
        elif any(rows[index]):
            break
    earlier = [i for i, row in enumerate(rows[:start]) if 1 < count_numbers(row) == len(row)]
    if len(earlier) > 2:
        raise InputError(f"row {earlier[0] + 1} starts another table. Give each a file of its own.")
    return start


def find_block(text: str, limits: Limits) -> Block:
    if len(text) > 4 * limits.rows:  # before any work; every other line may be empty
        limits.check_rows((text.count("\n") - 1000) // 2)
    lines = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    separator, sample = _sample_rows(lines)
    require(sample, "found no rows of two or more numbers. Is it a table?")
    width = Counter(map(len, sample)).most_common(1)[0][0]
    require(width * len(lines) <= _MAX_CELLS, f"it is over the limit of {_MAX_CELLS:,} cells.")
    sample = [row for row in sample if len(row) == width]
    numeric = [i for i in range(width) if all(is_value(row[i]) for row in sample)]
    start = _find_first_row(lines, separator, width, numeric)

    columns = _split_regular(lines[start:], separator, width)
    # A repeated header has the width of a row too, but no number in any column.
    probe = [index for index in numeric if sample[0][index]][:2][-1:]
    numbers = {i: try_array(columns[i], on_fail=np.nan) for i in probe} if columns else {}
    if columns and numbers and not np.isnan(numbers[probe[0]]).any():
        block = Block(columns, np.arange(start + 1, len(lines) + 1), {}, separator, numbers)
    else:
        block = _split_irregular(lines, start, separator, width)
    require(len(block.line_numbers), "found no rows of two or more numbers. Is it a table?")
    limits.check_rows(len(block.line_numbers))
    require(
        not SUMMARY_LABEL.fullmatch(block.columns[0][-1].strip()),
        f"row {block.line_numbers[-1]} summarizes the other rows. Remove it.",
    )
    preamble = {n: line for n, line in enumerate(lines[:start], 1) if line.strip(" \t,;|#")}
    return block._replace(other_lines=preamble | block.other_lines)
