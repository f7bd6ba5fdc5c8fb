"""An equation of state from the columns of a table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.eos.model import TABLE_ROUNDING, EquationOfState
from eos_tov.errors import InputError, require
from eos_tov.tables.plausibility import MIN_TOP_ENERGY
from eos_tov.tables.rows import Rows, repair_rows
from eos_tov.tables.segments import build_segments
from eos_tov.tables.star_checks import check_resolution
from eos_tov.tables.surface import complete_surface

TOLERANCE = 3e-4


class TableOptions(NamedTuple):
    surface: str
    tolerance: float
    allow_coarse: bool


def build_table_eos(
    rows: Rows, options: TableOptions, notes: list[str], rounding: float = TABLE_ROUNDING
) -> EquationOfState:
    require(0 <= options.tolerance <= 0.01, "`tolerance` must lie from 0 to 0.01.")
    rows = repair_rows(rows, notes)
    if rows.energy[-1] < MIN_TOP_ENERGY:
        raise InputError(
            f"this is a crust-only table: it ends at eps = {rows.energy[-1]:.3g} MeV/fm^3, and a "
            f"neutron star needs a core of at least {MIN_TOP_ENERGY:g}. "
            "Append one, or check `units`."
        )
    completed = complete_surface(rows, options.surface, notes)
    eos = EquationOfState(build_segments(completed, options.tolerance, notes), rounding=rounding)
    check_resolution(completed, eos, options.allow_coarse, notes)
    return eos


def tabulated_eos(
    energy_density: ArrayLike,
    pressure: ArrayLike,
    density: ArrayLike | None = None,
    *,
    surface: str = "auto",
    tolerance: float = TOLERANCE,
    allow_coarse: bool = False,
    name: str = "table",
) -> EquationOfState:
    """The EoS of a table in MeV/fm^3 and fm^-3, repaired and completed as `load_eos` does it.

    The interpolant passes each row of the core within `tolerance` in pressure. Zero makes every
    row a knot, and long tables several times slower to solve.
    """
    rows = Rows(
        np.array(energy_density, dtype=float),
        np.array(pressure, dtype=float),
        None if density is None else np.array(density, dtype=float),
    )
    shapes = {column.shape for column in rows if column is not None}
    require(
        len(shapes) == 1 and rows.energy.ndim == 1, "the columns must be 1-D, and of one length."
    )
    notes: list[str] = []
    eos = build_table_eos(rows, TableOptions(surface, tolerance, allow_coarse), notes)
    return replace(eos, name=name, notes=tuple(notes))
