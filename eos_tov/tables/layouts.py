"""Which column of a table may hold which quantity: as stated, by its header, or by format."""

import re
from itertools import permutations
from typing import NamedTuple

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.io.columns import Column, apply_stated_columns
from eos_tov.io.table import Table
from eos_tov.io.units import ENERGY_UNITS, SPECIFIC_ENERGY_UNITS, SYSTEMS, parse_unit
from eos_tov.tables.quantities import (
    BARYONS,
    CHEMICAL_POTENTIAL,
    DENSITY,
    ENERGY,
    ENERGY_PER_BARYON,
    INTERNAL_ENERGY,
    PRESSURE,
    SPECIFIC_ENERGY,
    VOCABULARY,
)

COLUMNS_HINT = (
    'Name them, as in `columns="n P eps"`, from P, eps, n, rho0, mu, E/A, E/m-1, log10(...) and -.'
)
# With a baryon density, each gives the energy density.
ENERGY_SOURCES = (SPECIFIC_ENERGY, ENERGY_PER_BARYON, INTERNAL_ENERGY, CHEMICAL_POTENTIAL)
_MAX_UNNAMED = 12
_MAX_LOGARITHM = 50.0
_NOT_AN_ENERGY_DENSITY = re.compile(r"(?i)rest|baryon|numb|mu|μ|chem|enthalp|intern|specific")
_LORENE = "- n[fm^-3] eps[g/cm^3] P[dyn/cm^2]"
_FORMATS = {
    name: tuple(VOCABULARY.classify(heading)._replace(heading="") for heading in columns.split())
    for name, columns in {
        "LALSimulation, two columns": "P[m^-2] eps[m^-2]",
        "LALSimulation, nine columns": f"{_LORENE} - - - - -",
        "LORENE": _LORENE,
        "RNS": "eps[g/cm^3] P[dyn/cm^2] - n[cm^-3]",
        "Ozel": "n[g/cm^3] P[g/cm^3] eps[g/cm^3]",
    }.items()
}


class Layout(NamedTuple):
    name: str
    columns: tuple[Column, ...]
    is_guess: bool = False  # then a baryon density has to confirm it by the first law
    may_be_rest_mass: bool = False  # whether the file leaves open that its eps is a rest mass

    def get_indices(self) -> dict[str, int]:
        """The first column of each quantity."""
        pairs = reversed(list(enumerate(self.columns)))
        return {column.quantity: index for index, column in pairs if column.quantity}

    def reassign(self, quantities: dict[int, str]) -> "Layout":
        """A guess in which some columns hold other quantities."""
        columns = [
            x._replace(quantity=quantities.get(i, x.quantity)) for i, x in enumerate(self.columns)
        ]
        return Layout(self.name, tuple(columns), is_guess=True)


def _refine_by_unit(column: Column) -> Column:
    """The unit tells an energy per volume from one per mass or per baryon."""
    if column.quantity not in (ENERGY, SPECIFIC_ENERGY) or not column.unit:
        return column
    unit = parse_unit(column.unit)
    name = unit.names[0] if unit and len(unit.names) == 1 else ""
    if name in ("MeV", "GeV"):
        return column._replace(quantity=ENERGY_PER_BARYON)
    if name in SPECIFIC_ENERGY_UNITS:
        return column._replace(quantity=SPECIFIC_ENERGY)
    is_internal = name in ENERGY_UNITS and column.quantity == SPECIFIC_ENERGY
    return column._replace(quantity=INTERNAL_ENERGY) if is_internal else column


def _build_named_layout(name: str, columns: list[Column]) -> Layout:
    """Resolves a bare 'rho', and refuses a set of columns that defines no EoS."""
    columns = list(map(_refine_by_unit, columns))
    named = {column.quantity for column in columns}
    has_energy = bool(named & {ENERGY, *ENERGY_SOURCES[:-1]})
    is_assumed = False
    for index, column in enumerate(columns):
        if column.quantity == DENSITY:
            unit = parse_unit(column.unit)
            is_number = unit is not None and ENERGY_UNITS.keys().isdisjoint(unit.names)
            quantity = BARYONS if has_energy or is_number else ENERGY
            columns[index] = column._replace(quantity=None if quantity in named else quantity)
            is_assumed |= quantity == ENERGY
    for quantity in (PRESSURE, ENERGY):
        same = [column.heading for column in columns if column.quantity == quantity]
        require(len(same) < 2, f"{same} all name the {quantity}. Select one with `columns`.")
    layout = Layout(name, tuple(columns), may_be_rest_mass=is_assumed)
    found = layout.get_indices().keys()
    require(
        PRESSURE in found and found & {ENERGY, BARYONS, CHEMICAL_POTENTIAL},
        f"its columns {[column.heading for column in columns]} must include the pressure, and the "
        f"energy density, the baryon density or the chemical potential. {COLUMNS_HINT}",
    )
    return layout


def _list_alternatives(layout: Layout, table: Table) -> list[Layout]:
    """Other meanings of the same headings, for the first law to decide."""
    indices = layout.get_indices()
    if layout.may_be_rest_mass and BARYONS not in indices:
        unnamed = [
            i for i, x in enumerate(layout.columns) if not x.quantity and table.is_numeric(i)
        ]
        return [
            layout.reassign({indices[ENERGY]: BARYONS, index: quantity})
            for index in unnamed[:_MAX_UNNAMED]
            for quantity in (ENERGY, SPECIFIC_ENERGY, ENERGY_PER_BARYON)
        ]
    if {ENERGY, BARYONS} <= indices.keys() and not layout.columns[indices[ENERGY]].unit:
        # Numerical relativity calls the specific internal energy eps.
        return [layout.reassign({indices[ENERGY]: x}) for x in (SPECIFIC_ENERGY, ENERGY_PER_BARYON)]
    return []


def _guess_layouts(table: Table) -> list[Layout]:
    """Known formats, and every order of two or three columns, that the headings allow."""
    filled = [i for i in range(len(table.columns)) if str(table.get_cells(i)[0]).strip()]
    width = len(filled)
    guesses = [(name, columns) for name, columns in _FORMATS.items() if len(columns) == width]
    if width <= 3:
        peaks = (np.fmax.reduce(np.abs(table.read_numbers(index))) for index in filled)
        is_small = all(0.1 < peak < _MAX_LOGARITHM for peak in peaks)
        guesses += [
            ("no header", tuple(Column("", quantity, "", logarithm) for quantity in order))
            for logarithm in ("", "log10")[: 1 + is_small]
            for order in permutations((PRESSURE, ENERGY, BARYONS)[:width])
        ]
    if width == 3:
        guesses += [
            ("no header", tuple(Column("", quantity) for quantity in order))
            for source in (SPECIFIC_ENERGY, ENERGY_PER_BARYON)
            for order in ((BARYONS, PRESSURE, source), (BARYONS, source, PRESSURE))
        ]
    layouts = []
    for name, guessed in guesses:
        columns, is_allowed = list(table.columns), True
        for index, guess in zip(filled, guessed, strict=True):
            known = columns[index]
            is_allowed &= known.quantity in (None, guess.quantity) or (
                known.quantity == DENSITY and guess.quantity != PRESSURE
            )
            is_allowed &= not (guess.unit and known.unit)
            is_allowed &= width > 2 or not _NOT_AN_ENERGY_DENSITY.search(known.heading)
            columns[index] = guess._replace(
                unit=known.unit or guess.unit, logarithm=known.logarithm or guess.logarithm
            )
        if is_allowed:
            layouts.append(Layout(name, tuple(columns), True, width == 2 and name == "no header"))
    require(layouts, f"its {width} columns have no known names or format. {COLUMNS_HINT}")
    return layouts


def _apply_units(layout: Layout, units: str, own: list[Column]) -> Layout:
    """`units` overrides a header, but not the units within `columns`."""
    unit = parse_unit(units)
    if unit is None or ENERGY_UNITS.keys().isdisjoint(unit.names):
        raise InputError(f"unknown `units` {units!r}. Use {', '.join(SYSTEMS | ENERGY_UNITS)}.")
    columns = list(layout.columns)
    for index, column in enumerate(columns):
        stated = parse_unit(column.unit)
        is_compatible = stated is not None and set(stated.names) <= set(unit.names)
        is_primary = column.quantity in (ENERGY, PRESSURE)
        if is_primary and not is_compatible and column.unit in ("", own[index].unit):
            columns[index] = column._replace(unit=units)
        elif is_primary and not is_compatible and layout.is_guess:
            return layout._replace(columns=())  # a known format in other units
    return layout._replace(columns=tuple(columns))


def list_layouts(table: Table, columns: str | None, units: str | None) -> list[Layout]:
    """In order of preference."""
    named = {column.quantity for column in table.columns} - {None}
    if columns is not None:
        stated = apply_stated_columns(columns, table.columns, VOCABULARY)
        layouts = [_build_named_layout("as stated", stated)]
    elif len(named) > 1 or (table.line_numbers is None and any(x.heading for x in table.columns)):
        is_lorene = not table.columns[0].heading and table.columns[1].quantity == BARYONS
        formats = [x for x in list(_FORMATS)[1:3] if len(_FORMATS[x]) == len(table.columns)]
        name = formats[0] if is_lorene and formats else "by its header"
        layouts = [_build_named_layout(name, table.columns)]
        layouts += _list_alternatives(layouts[0], table)
    else:
        layouts = _guess_layouts(table)
    if units is not None:
        layouts = [_apply_units(layout, units, table.columns) for layout in layouts]
    return [layout for layout in layouts if layout.columns]
