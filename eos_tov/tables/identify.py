"""Tries every reading of a table that its file allows, and accepts only a unique one."""

from collections.abc import Callable

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.tables.first_law import POTENTIAL_RANGES
from eos_tov.tables.layouts import COLUMNS_HINT, Layout
from eos_tov.tables.plausibility import MIN_TOP_ENERGY, RawMatter, select_positive_rows
from eos_tov.tables.quantities import BARYONS, ENERGY, PRESSURE, SYMBOLS
from eos_tov.tables.readings import Reading, Test, list_readings
from eos_tov.tables.rows import MIN_ROWS

ColumnReader = Callable[[int], np.ndarray]

_ROUNDING_BY_DIGITS = {3: 1e-2, 4: 1e-3}
_MIN_CORE_RATIO = 0.01  # P/eps that any core exceeds


def _collect_readings(layouts: list[Layout], read: ColumnReader, test: Test) -> list[Reading]:
    """Those of the first layout that the first law confirms; or else all distinct ones."""
    distinct: dict[tuple[bytes, bytes], Reading] = {}
    for layout in layouts:
        readings = list_readings(layout, read, test)
        if confirmed := [reading for reading in readings if reading.first_law == "confirmed"]:
            return confirmed
        for reading in readings:
            distinct.setdefault(
                (reading.rows.energy.tobytes(), reading.rows.pressure.tobytes()), reading
            )
    return list(distinct.values())


def _has_stated_units(layout: Layout) -> bool:
    """The units of a known format are only a guess."""
    return (not layout.is_guess or layout.name == "no header") and all(
        column.unit for column in layout.columns if column.quantity in (PRESSURE, ENERGY)
    )


def _drop_crusts(readings: list[Reading]) -> list[Reading]:
    """A crust can pass for a soft core in larger units. A real core outranks both."""
    cores = [x for x in readings if np.nanmax(x.rows.energy) >= MIN_TOP_ENERGY]
    if len(cores) == len(readings):
        return readings
    ratios = [np.nanmax(x.rows.pressure) / np.nanmax(x.rows.energy) for x in cores]
    cores = [x for x, ratio in zip(cores, ratios, strict=True) if ratio > _MIN_CORE_RATIO]
    return cores or [min(readings, key=lambda reading: np.nanmax(reading.rows.energy))]


def _check_chemical_potential(layout: Layout, read: ColumnReader) -> None:
    """Two unnamed columns may be mu and P: mu varies little, and P is convex in it."""
    indices = layout.get_indices()
    column = layout.columns[indices[ENERGY]]
    x, pressure = read(indices[ENERGY]), read(indices[PRESSURE])
    if column.unit or column.logarithm or not x[np.argmax(pressure > 0)] > 100:
        return
    x, pressure = select_positive_rows(x, pressure)
    if len(x) < MIN_ROWS or not any(low < x[0] < high for low, high in POTENTIAL_RANGES.values()):
        return
    nodes = [0, len(x) // 2, -1]
    slopes = np.diff(pressure[nodes]) / np.diff(x[nodes])
    if x[-1] < 4 * x[0] and slopes[1] > 1.2 * slopes[0] and pressure[-1] > 8 * pressure[0]:
        option = " ".join(SYMBOLS.get(other.quantity or "", "-") for other in layout.columns)
        raise InputError(
            f"column {indices[ENERGY] + 1} may be the chemical potential in MeV or the energy "
            f'density. State `columns="{option.replace("eps", "mu")}"` or `columns="{option}"`.'
        )


def identify_columns(layouts: list[Layout], read: ColumnReader, notes: list[str]) -> Reading:
    for layout in layouts:
        if layout.is_guess and layout.may_be_rest_mass:
            _check_chemical_potential(layout, read)
    readings = _collect_readings(layouts, read, RawMatter.is_dense_matter) or _collect_readings(
        list(filter(_has_stated_units, layouts)), read, RawMatter.is_possible
    )
    require(
        readings,
        "no reading of its columns gives the pressure and energy density of cold dense matter. "
        f"{COLUMNS_HINT} State their units there, or with `units`.",
    )
    # Logarithms can pass for matter in large units, but matter never passes for logarithms.
    readings = [
        x for x in readings if x.layout.is_guess and x.layout.columns[-1].logarithm
    ] or readings
    readings = _drop_crusts([x for x in readings if x.first_law != "violated"] or readings)
    reading, options = readings[0], "\n".join(f"  {x.format_option()}" for x in readings[:8])
    if reading.first_law == "violated":
        raise InputError(
            f"column {reading.layout.get_indices()[BARYONS] + 1} is not a baryon density that "
            f"obeys the first law with the others. If it is a placeholder, a - skips it:\n{options}"
        )
    require(
        len(readings) == 1,
        f"its units are ambiguous. State `units`, or one of these:\n{options}",
    )
    if reading.first_law == "uninformative":
        notes.append("Ignored the column of baryon densities: it is empty, or proportional to eps.")
    return reading


def _count_digits(value: float, is_logarithm: bool) -> int:
    """Significant ones. Three decimals of a logarithm are about three digits."""
    if is_logarithm:
        return len(f"{value:.9f}".rstrip("0").partition(".")[2])
    return len(f"{value:.8e}".partition("e")[0].rstrip("0")) - 1


def estimate_rounding(reading: Reading, read: ColumnReader) -> float:
    """The relative error of two neighbouring values, from the number of digits that they have."""
    indices, digit_counts = reading.layout.get_indices(), []
    for quantity in reading.units.keys() - {BARYONS}:
        values, column = read(indices[quantity]), reading.layout.columns[indices[quantity]]
        sample = [x for x in values[:: 1 + len(values) // 8].tolist() if 0 < x < np.inf]
        digit_counts.append(
            max((_count_digits(x, bool(column.logarithm)) for x in sample), default=9)
        )
    return _ROUNDING_BY_DIGITS.get(max(min(digit_counts), 3), 2e-4)
