"""Lines of text to cells, and cells to numbers."""

import csv
import re
from collections.abc import Sequence

import numpy as np
from fastnumbers import try_array

from eos_tov.errors import InputError, require

SEPARATORS = (" ", "\t", ";", "|", "&", ",")
NUMBER = re.compile(r"[+−-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[edED][+−-]?\d+)?")
SUMMARY_LABEL = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average|median):?")
MISSING = {"", "-", "--", "---", "–", "—", "...", "na", "n/a", "#n/a", "nan", "none", "null"}
MAX_LINE_LENGTH = 20_000

_COMMENT_MARKS = ("#", "%", "!", "//", "```")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|DIV/0!|NAME\?|(?:VALUE|REF|NUM|NULL)!)")
_INLINE_COMMENT = re.compile(
    rf"\s(?!{_SPREADSHEET_ERROR.pattern})#(?!\d).*|\s*\\\\\s*(\\hline\s*)?$"
)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def is_comment(line: str) -> bool:
    start = line.lstrip(' \t"')
    return start.startswith(_COMMENT_MARKS) and not _SPREADSHEET_ERROR.match(start)


def strip_comment(line: str) -> str:
    """Also removes the line break of a LaTeX table."""
    if is_comment(line):
        return ""
    return _INLINE_COMMENT.sub("", line) if "#" in line or "\\\\" in line else line


def split_line(line: str, separator: str) -> list[str]:
    require(len(line) <= MAX_LINE_LENGTH, "its lines are too long for a table.")
    if '"' not in line:
        return line.split() if separator == " " else [x.strip() for x in line.split(separator)]
    line = line.replace("\t", " ").strip() if separator == " " else line
    return [x.strip() for x in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def count_numbers(cells: Sequence[str]) -> int:
    return sum(map(bool, map(NUMBER.fullmatch, cells)))


def is_decimal(cell: str) -> bool:
    """A number with a fraction or an exponent, which a title rarely has."""
    return bool(NUMBER.fullmatch(cell)) and not cell.strip(".,").isdigit()


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell)) or cell.lower() in MISSING or cell.lower() == "-inf"


def normalize_number(text: str) -> str:
    """Decimal commas, Fortran's D exponent and the Unicode minus, as Python spells them."""
    return text.lower().replace(",", ".").replace("d", "e").replace("−", "-")


def check_thousands_separators(cells: Sequence[str], location: str) -> None:
    """Refuses integers of three digits beside cells such as 1,169 and no other decimals."""
    has_integer = has_separator = False
    for cell in map(str.strip, cells):
        if _THOUSANDS.fullmatch(cell):
            has_separator = True
        elif cell.isdigit() and len(cell) <= 3:
            has_integer |= len(cell) == 3
        elif cell.lower() not in MISSING:
            return
    require(
        not (has_integer and has_separator),
        f"{location} has integers beside numbers such as 1.169, which may mean 1169. Save it with "
        "no thousands separator, or with the same number of decimals in every row.",
    )


def parse_numbers(cells: Sequence[str], line_numbers: np.ndarray, location: str) -> np.ndarray:
    """A column of text, with NaN for a missing value."""
    values = try_array(cells, on_fail=np.nan)
    if np.isnan(values).any():
        text = "\n".join(cells)
        require(
            "," not in text or "." not in text,
            f"{location} has both commas and points in its numbers. Use only points.",
        )
        values = try_array(normalize_number(text).split("\n"), on_fail=np.nan)
        for index in np.flatnonzero(np.isnan(values)).tolist():
            if (cell := cells[index].strip()).lower().replace("-nan", "") not in MISSING:
                raise InputError(
                    f"row {line_numbers[index]}, {location}: {cell[:40]!r} is not a number."
                )
    return values
