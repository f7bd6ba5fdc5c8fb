"""The readings of one layout: each choice of units in which its columns describe dense matter."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from eos_tov.io.columns import Column
from eos_tov.io.units import (
    BARYON_UNITS,
    ENERGY_UNITS,
    NUMBER_UNITS,
    PARTICLE_ENERGY_UNITS,
    SPECIFIC_ENERGY_UNITS,
    parse_unit,
)
from eos_tov.tables.first_law import differentiate_pressure
from eos_tov.tables.layouts import ENERGY_SOURCES, Layout
from eos_tov.tables.plausibility import RawMatter, find_density_unit, is_uninformative
from eos_tov.tables.quantities import (
    BARYONS,
    CHEMICAL_POTENTIAL,
    ENERGY,
    INTERNAL_ENERGY,
    PRESSURE,
    SPECIFIC_ENERGY,
    SYMBOLS,
)
from eos_tov.tables.rows import Rows
from eos_tov.units import BARYON_MASS, NEUTRON_MASS

# The units of a density and a pressure that files combine without stating them.
_USUAL_UNITS = (
    *((unit, unit) for unit in ENERGY_UNITS),
    *((unit, "dyn/cm^2") for unit in ("g/cm^3", "cm^-3", "fm^-3")),
    *((unit, "Pa") for unit in ("kg/m^3", "m^-3")),
    *((unit, "MeV/fm^3") for unit in ("fm^-3", "n_sat")),
)
_MAX_REST_MASS_RATIO = 1e3  # P over the rest-mass density has no causal limit

Test = Callable[[RawMatter, tuple[float, float], float], bool]
FirstLaw = Literal["unchecked", "confirmed", "uninformative", "violated"]


class Reading(NamedTuple):
    rows: Rows
    layout: Layout
    units: dict[str, str]  # by quantity, for the columns that are used
    first_law: FirstLaw = "unchecked"  # what a column of baryon densities says

    @property
    def is_rest_mass(self) -> bool:
        """Whether `rows.energy` is still the rest-mass density."""
        return self.units.keys() == {BARYONS, PRESSURE}

    def format_source(self) -> str:
        indices, entries = self.layout.get_indices(), []
        for quantity in sorted(self.units, key=indices.__getitem__):
            name = f"{self.layout.columns[indices[quantity]].logarithm} {quantity}".strip()
            name = name.replace("_", " ")
            entries.append(f"{indices[quantity] + 1} {name} ({self.units[quantity]})")
        return f"{self.layout.name}; columns {', '.join(entries)}"

    def format_option(self, symbols: Mapping[str, str] = SYMBOLS) -> str:
        """The value of `columns` that states this reading."""
        entries = ["-"] * len(self.layout.columns)
        for quantity, unit in self.units.items():
            column = self.layout.columns[index := self.layout.get_indices()[quantity]]
            symbol, stated = symbols[quantity], parse_unit(column.unit)
            symbol = f"{column.logarithm}({symbol})" if column.logarithm else symbol
            scale = f"{stated.scale:.0e} " if stated and stated.scale != 1 else ""
            entries[index] = f"{symbol}[{scale}{unit.partition(',')[0]}]"
        return f'`columns="{" ".join(entries)}"`'


def _pair_units(
    density: Mapping[str, float], pressure: Mapping[str, float], is_free: bool
) -> list[tuple[str, str]]:
    """They belong to one system, unless the file says otherwise."""
    usual = [(a, b) for a, b in _USUAL_UNITS if a in density and b in pressure]
    return usual if usual and not is_free else list(product(density, pressure))


def _read_energy_density(
    layout: Layout, columns: dict[str, Column], values: dict[str, np.ndarray], test: Test
) -> Iterator[Reading]:
    energy, pressure = (columns[x].get_factors(ENERGY_UNITS) for x in (ENERGY, PRESSURE))
    matter = RawMatter(values[ENERGY], values[PRESSURE])
    is_free = layout.is_guess and BARYONS in values and len(pressure) == 1  # the first law decides
    for energy_unit, pressure_unit in _pair_units(energy, pressure, is_free):
        factors = energy[energy_unit], pressure[pressure_unit]
        if not test(matter, factors, 10.0):
            continue
        rows = Rows(values[ENERGY] * factors[0], values[PRESSURE] * factors[1], None)
        reading = Reading(rows, layout, {ENERGY: energy_unit, PRESSURE: pressure_unit})
        if BARYONS not in values:
            yield reading
            continue
        candidates = {x: BARYON_UNITS[x] for x in (*NUMBER_UNITS, energy_unit, "g/cm^3")}
        if columns[BARYONS].unit:
            candidates = columns[BARYONS].get_factors(BARYON_UNITS)
        if unit := find_density_unit(rows.energy, rows.pressure, values[BARYONS], candidates):
            rows = rows._replace(density=values[BARYONS] * candidates[unit])
            yield Reading(rows, layout, reading.units | {BARYONS: unit}, "confirmed")
        elif not layout.is_guess and is_uninformative(values[BARYONS], values[ENERGY]):
            yield reading._replace(first_law="uninformative")
        else:
            yield reading._replace(first_law="violated")


def _list_energies(
    column: Column, values: np.ndarray, rows: Rows, mass: float
) -> Iterator[tuple[str, np.ndarray]]:
    """eps from n and one more column, for each unit that the column may be in."""
    assert rows.density is not None
    if column.quantity == SPECIFIC_ENERGY:
        for unit, factor in column.get_factors(SPECIFIC_ENERGY_UNITS).items():
            yield unit, rows.density * mass * (1 + values * factor)
    elif column.quantity == INTERNAL_ENERGY:
        for unit, factor in column.get_factors(ENERGY_UNITS).items():
            yield unit, rows.density * mass + values * factor
    else:
        for unit, factor in column.get_factors(PARTICLE_ENERGY_UNITS).items():
            energy = values * factor
            if column.quantity == CHEMICAL_POTENTIAL:
                yield unit, rows.density * energy - rows.pressure
                yield f"{unit}, per quark", rows.density * 3 * energy - rows.pressure
            elif np.nanmin(energy) < 0.5 * NEUTRON_MASS:
                yield f"{unit}, plus the neutron mass", rows.density * (energy + NEUTRON_MASS)
            else:
                yield f"{unit}, rest mass included", rows.density * energy


def _read_baryon_density(
    layout: Layout, columns: dict[str, Column], values: dict[str, np.ndarray], test: Test
) -> Iterator[Reading]:
    density = columns[BARYONS].get_factors(BARYON_UNITS)
    pressure = columns[PRESSURE].get_factors(ENERGY_UNITS)
    matter = RawMatter(values[BARYONS], values[PRESSURE])
    source = next((quantity for quantity in ENERGY_SOURCES if quantity in values), None)
    for density_unit, pressure_unit in _pair_units(density, pressure, is_free=False):
        factors = density[density_unit] * BARYON_MASS, pressure[pressure_unit]
        if not test(matter, factors, _MAX_REST_MASS_RATIO):
            continue
        rest_mass = values[BARYONS] * factors[0]
        rows = Rows(rest_mass, values[PRESSURE] * factors[1], rest_mass / BARYON_MASS)
        units = {BARYONS: density_unit, PRESSURE: pressure_unit}
        if source is None:
            yield Reading(rows, layout, units)
            continue
        # As in CompOSE, a specific energy beside a number density refers to the neutron's mass.
        mass = NEUTRON_MASS if density_unit in NUMBER_UNITS else BARYON_MASS
        for unit, energy in _list_energies(columns[source], values[source], rows, mass):
            if find_density_unit(energy, rows.pressure, rest_mass, {"MeV": 1 / BARYON_MASS}):
                yield Reading(
                    rows._replace(energy=energy), layout, units | {source: unit}, "confirmed"
                )
                break


def _read_chemical_potential(
    layout: Layout, columns: dict[str, Column], values: dict[str, np.ndarray], test: Test
) -> Iterator[Reading]:
    unit, factor = next(
        iter(columns[CHEMICAL_POTENTIAL].get_factors(PARTICLE_ENERGY_UNITS).items())
    )
    raw = differentiate_pressure(values[CHEMICAL_POTENTIAL] * factor, values[PRESSURE])
    matter = RawMatter(raw.energy, raw.pressure)
    for pressure_unit, factor in columns[PRESSURE].get_factors(ENERGY_UNITS).items():
        if test(matter, (factor, factor), 10.0):
            rows = Rows._make(None if column is None else column * factor for column in raw)
            yield Reading(rows, layout, {CHEMICAL_POTENTIAL: unit, PRESSURE: pressure_unit})


def list_readings(layout: Layout, read: Callable[[int], np.ndarray], test: Test) -> list[Reading]:
    indices = layout.get_indices()
    if ENERGY in indices:
        used, reader = [ENERGY, PRESSURE, BARYONS], _read_energy_density
    elif BARYONS in indices:
        used, reader = [BARYONS, PRESSURE, *ENERGY_SOURCES], _read_baryon_density
    else:
        used, reader = [CHEMICAL_POTENTIAL, PRESSURE], _read_chemical_potential
    readings: list[Reading] = []
    is_base_unknown = any(column.logarithm == "log" for column in layout.columns if column.quantity)
    for base in ("log10", "ln")[: 1 + is_base_unknown]:
        resolved = tuple(
            x._replace(logarithm=base) if x.logarithm == "log" else x for x in layout.columns
        )
        columns = {
            quantity: resolved[indices[quantity]] for quantity in used if quantity in indices
        }
        values = {
            quantity: x.remove_logarithm(read(indices[quantity])) for quantity, x in columns.items()
        }
        readings += reader(layout._replace(columns=resolved), columns, values, test)
    return readings
