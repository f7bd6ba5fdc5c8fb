"""Maps the headings of columns to quantities and units."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.io.units import UNIT_PATTERN, normalize_label, parse_unit

_LOGARITHM = re.compile(r"(log10|log|lg|ln)(?:\((.*?)\)(\[.*\]|\(.*\))?|(.*))")
_STATED_ENTRY = re.compile(r"(?:[^\s,;\[(]|\s*\[.*?\]|\s*\(.*?\))+")


def remove_control_characters(text: str) -> str:
    """Text from a file is printed in messages and notes, where it must not drive the terminal."""
    return text if text.isprintable() else "".join(x if x.isprintable() else " " for x in text)


class Column(NamedTuple):
    heading: str = ""
    quantity: str | None = None  # None for a column that is not recognized
    unit: str = ""  # as the file spells it
    logarithm: str = ""  # "log10", "ln", or "log" where the base is not stated

    @property
    def label(self) -> str:
        return normalize_label(self.heading)

    def get_factors(self, units: Mapping[str, float]) -> dict[str, float]:
        """The factors of those `units` that this column may be in: all, if it states none."""
        if not self.unit:
            return dict(units)
        unit = parse_unit(self.unit)
        if unit is None or units.keys().isdisjoint(unit.names):
            raise InputError(
                f"the unit of the column {self.heading!r}, {self.unit!r}, is not one of "
                f"{', '.join(units)}. Convert the column, or correct its heading."
            )
        return {name: unit.scale * units[name] for name in unit.names if name in units}

    def remove_logarithm(self, values: np.ndarray) -> np.ndarray:
        """A logarithm of no stated base counts as natural."""
        if not self.logarithm:
            return values
        return 10.0**values if self.logarithm == "log10" else np.exp(values)

    def get_factor(self, units: Mapping[str, float]) -> float:
        """The factor of the stated unit; by default, that of the first of `units`."""
        return next(iter(self.get_factors(units).values()))


class Vocabulary:
    """The spellings of each quantity, as regular expressions over normalized labels."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        names = "|".join(f"(?P<{quantity}>{pattern})" for quantity, pattern in spellings.items())
        unit = rf"[(\[](?P<_unit>.*)[)\]]|(?:in|/|,)?(?P<_suffix>{UNIT_PATTERN})"
        self._quantities = tuple(spellings)
        self._pattern = re.compile(f"(?:{names})(?:/?c2)?(?:{unit})?")

    def classify(self, heading: str) -> Column:
        heading = remove_control_characters(heading)
        label, logarithm = normalize_label(heading), ""
        match = self._pattern.fullmatch(label)
        if match is None and (prefix := _LOGARITHM.fullmatch(label)):
            logarithm = prefix[1].replace("lg", "log10")
            match = self._pattern.fullmatch("".join(prefix.groups("")[1:]))
        if match is None:
            return Column(heading)
        quantity = next(name for name in self._quantities if match[name] is not None)
        unit = match["_unit"] or match["_suffix"] or ""
        # In P(n), the bracket holds an argument.
        if unit == "-" or (self._pattern.fullmatch(unit) and not parse_unit(unit)):
            unit = ""
        return Column(heading, quantity, unit, logarithm)


def count_quantities(columns: list[Column]) -> int:
    return len({column.quantity for column in columns} - {None})


def apply_stated_columns(stated: str, columns: list[Column], words: Vocabulary) -> list[Column]:
    """Overrides a header: by position, as in "- n P", or by heading, as in "rho=n x=-".

    A column keeps the unit and logarithm that its file states, unless the entry has its own.
    """
    entries = [entry.strip().rpartition("=") for entry in _STATED_ENTRY.findall(stated)]
    by_heading = all(heading for heading, _, _ in entries)
    require(
        by_heading or len(entries) <= len(columns),
        f"it has {len(columns)} columns, and {len(entries)} are named.",
    )
    result = list(columns) if by_heading else [Column()] * len(columns)
    labels = [column.label for column in columns]
    for index, (heading, _, name) in enumerate(entries):
        if by_heading:
            require(normalize_label(heading) in labels, f"it has no column headed {heading!r}.")
            index = labels.index(normalize_label(heading))
        new, old = words.classify(name), columns[index]
        require(new.quantity or name == "-", f"unknown column {name!r}. A - skips a column.")
        inherited = new._replace(
            unit=new.unit or old.unit, logarithm=new.logarithm or old.logarithm
        )
        result[index] = inherited if new.quantity else Column()
    return result
