"""Checks of a table that need its stars. Only a doubtful table is solved."""

from typing import NamedTuple

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.errors import InputError
from eos_tov.solver.stars import solve_stars
from eos_tov.tables.first_law import integrate_first_law
from eos_tov.tables.rows import Rows, repair_rows
from eos_tov.tables.segments import build_segments
from eos_tov.tables.surface import CompletedRows, complete_surface

_MIN_DEVIATION = 0.01  # of ln P, integrated over ln eps: less moves no star by a percent
_MAX_DIFFERENCE = 0.02  # in Mmax and R, between two interpolations
_FINE_GRID = 0.5  # the sum of squared steps in ln eps, as of 50 even rows across a core
_SUBDIVISIONS = 8
_MIN_RELEVANT_ENERGY = 10.0  # MeV/fm^3


def _solve_sequence(eos: EquationOfState, max_density: float) -> tuple[np.ndarray, np.ndarray]:
    """Masses and radii up to the maximum mass."""
    top = min(max_density, float(eos.max_density)) * (1 - 1e-9)
    bottom = max(min(0.1, 0.1 * top), 1.001 * float(eos.surface_density))
    stars = solve_stars(eos, np.geomspace(min(bottom, top), top, 96))
    mass, radius = np.append(0, stars.mass[stars.ok]), np.append(0, stars.radius[stars.ok])
    return np.maximum.accumulate(mass[: mass.argmax() + 1]), radius[: mass.argmax() + 1]


class StarSummary(NamedTuple):
    max_mass: float = 0.0
    radius: float = 0.0  # at 1.4 Msun, or at the maximum mass if that is lower
    is_causal: bool = False  # up to the maximum mass


def summarize_stars(rows: Rows, *, is_rest_mass: bool = False) -> StarSummary:
    """Of one reading of a table. It has no stars if it cannot be repaired."""
    try:
        rows = integrate_first_law(rows, []) if is_rest_mass else rows
        completed = complete_surface(repair_rows(rows, []), "auto", [])
    except InputError:
        return StarSummary()
    eos = EquationOfState(build_segments(completed, 1e-3, []), rounding=0.01)
    masses, radii = _solve_sequence(eos, np.inf)
    causal_mass = _solve_sequence(eos, float(eos.causal_limit))[0][-1]
    return StarSummary(masses[-1], np.interp(1.4, masses, radii), causal_mass > 0.995 * masses[-1])


def _estimate_deviations(energy: np.ndarray, pressure: np.ndarray) -> np.ndarray:
    """For each interval, the area between a parabola and the chord in ln P and ln eps.

    It is zero at a jump, in the outer crust, and where the sound speed is constant.
    """
    width, rise = np.log(energy[1:] / energy[:-1]), pressure[1:] - pressure[:-1]
    if width @ width < _FINE_GRID:
        return np.zeros(len(width))
    with np.errstate(all="ignore"):
        exponent = np.log(pressure[1:] / pressure[:-1]) / width
        bend = np.abs(exponent[1:] - exponent[:-1]) / (width[1:] + width[:-1])
        slope = rise / (energy[1:] - energy[:-1])
        is_straight = np.abs(slope[1:] - slope[:-1]) < 1e-2 * slope[1:]
    deviation = np.fmin(np.append(bend, np.nan), np.append(np.nan, bend)) * width**3 / 6
    is_exact = np.append(is_straight, False) | np.append(False, is_straight) | (rise <= 0)
    return np.where(
        is_exact | (energy[1:] < _MIN_RELEVANT_ENERGY) | ~np.isfinite(deviation), 0, deviation
    )


def check_resolution(
    completed: CompletedRows, eos: EquationOfState, allow_coarse: bool, notes: list[str]
) -> None:
    """Refuses a table whose stars depend on how its rows are interpolated."""
    energy, pressure = completed.rows[:2]
    start = max(int(energy.searchsorted(_MIN_RELEVANT_ENERGY)) - 2, 0)
    deviations = _estimate_deviations(energy[start:], pressure[start:])
    if deviations.sum() < _MIN_DEVIATION:
        return
    # The alternative joins the rows by power laws.
    fractions = np.arange(1, _SUBDIVISIONS) / _SUBDIVISIONS
    nodes = np.union1d(
        np.arange(len(energy)), start + np.flatnonzero(deviations)[:, None] + fractions
    )
    with np.errstate(divide="ignore"):
        refined = [
            np.exp(np.interp(nodes, np.arange(len(x)), np.log(x))) for x in (energy, pressure)
        ]
    other = CompletedRows(Rows(refined[0], refined[1], None), completed.gamma)
    masses, radii = _solve_sequence(eos, np.inf)
    other_masses, other_radii = _solve_sequence(
        EquationOfState(build_segments(other, 3e-4, [])), np.inf
    )
    mass = min(1.4, 0.8 * masses[-1])
    radius, other_radius = (
        np.interp(mass, masses, radii),
        np.interp(mass, other_masses, other_radii),
    )
    if np.allclose([masses[-1], radius], [other_masses[-1], other_radius], rtol=_MAX_DIFFERENCE):
        return
    message = (
        f"too coarse for its stars: cubic and power-law interpolation give Mmax = {masses[-1]:.3f} "
        f"and {other_masses[-1]:.3f} Msun, and R{mass:.2g} = {radius:.2f} and "
        f"{other_radius:.2f} km."
    )
    if not allow_coarse:
        raise InputError(
            f"the table is {message} Add rows, or accept the cubic with `allow_coarse=True`."
        )
    notes.append(f"The table is {message} The cubic is used.")
