"""Joins a named crust to a table that stops short of the surface."""

from functools import cache

import numpy as np

from eos_tov.eos.crust import CRUST_END, CRUSTS, build_crust_table
from eos_tov.eos.model import EquationOfState
from eos_tov.errors import require
from eos_tov.tables.rows import CORE_ENERGY, Rows
from eos_tov.units import G_CM3

INNER_CRUST_ENERGY = 1e13 * G_CM3
UNIFORM_RATIO = 0.5  # of the crust's pressure: no matter with nuclei is softer
_MIN_RATIO = 0.15
_IRON_POTENTIAL, _MIN_UNIFORM_POTENTIAL = 930.41, 936.0  # MeV: at the surface, and without nuclei

# The index of the first row to keep, and the eps and P below it.
Junction = tuple[int, np.ndarray, np.ndarray]


@cache
def _tabulate_crust(name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """eps, P and the log-enthalpy."""
    fit = CRUSTS[name]
    density = np.union1d(np.geomspace(1e-12, CRUST_END, 260), fit.breaks)
    pressure, energy, _ = EquationOfState(build_crust_table(fit, CRUST_END)).matter(density)
    return energy, pressure, np.log((energy + pressure) / (fit.surface_potential * density))


def compute_crust_pressure(energy: np.ndarray | float, name: str = "SLy") -> np.ndarray:
    crust_energy, crust_pressure, _ = _tabulate_crust(name)
    return np.exp(np.interp(np.log(energy), np.log(crust_energy), np.log(crust_pressure)))


def _join_by_pressure(rows: Rows, name: str) -> Junction:
    """Uniform matter is cut where it reaches the crust's pressure. A power law links the rest."""
    energy, pressure, _ = _tabulate_crust(name)
    ratio, is_in_range = (
        rows.pressure / compute_crust_pressure(rows.energy, name),
        rows.energy < energy[-1],
    )
    first = int(np.argmax((ratio >= _MIN_RATIO) & is_in_range))
    soft = np.flatnonzero((ratio < UNIFORM_RATIO) & (rows.energy < 0.5 * CORE_ENERGY))
    if len(soft):
        above = np.flatnonzero((rows.energy > rows.energy[soft[-1]]) & (rows.energy < CORE_ENERGY))
        if len(above):  # the closest approach, if the pressures never meet
            first = int(above[np.argmax(np.minimum(ratio[above], 0.98))])
    # The link is as wide as the table is above the crust, so it is never much stiffer than either.
    margin = max(ratio[first], 1.02)
    below = (energy < rows.energy[first] / margin) & (pressure < rows.pressure[first] / margin)
    return first, energy[below], pressure[below]


def _obeys_gibbs_duhem(rows: Rows, enthalpy: np.ndarray) -> bool:
    """Whether d ln mu = dP/(eps + P) below the core. A miss of 1e-3 moves radii by 0.06 km."""
    energy, pressure = (x[rows.energy < CORE_ENERGY] for x in rows[:2])
    ratio = pressure / (energy + pressure)
    expected = np.sqrt(ratio[1:] * ratio[:-1]) @ np.diff(np.log(pressure))
    return bool(abs(enthalpy[max(len(energy) - 1, 0)] - enthalpy[0] - expected) < 1e-3)


def _join_by_potential(rows: Rows, name: str) -> Junction | None:
    """A Maxwell construction, for uniform matter whose chemical potential is known.

    The depth of a crust follows from the chemical potential at its bottom (Zdunik, Fortin &
    Haensel 2017, A&A 599, A119). Below its first row the table continues with Gamma = 2.
    """
    ratio = rows.pressure[0] / compute_crust_pressure(rows.energy[0], name)
    if rows.density is None or not ratio < UNIFORM_RATIO:
        return None
    energy, pressure, enthalpy = _tabulate_crust(name)
    potential = (rows.energy + rows.pressure) / rows.density
    table_enthalpy = np.log(potential / _IRON_POTENTIAL)
    if not _obeys_gibbs_duhem(rows, table_enthalpy):
        return None
    is_favoured = table_enthalpy <= np.interp(rows.pressure, pressure, enthalpy)
    is_favoured &= rows.energy < CORE_ENERGY
    first = int(np.argmax(is_favoured))
    if not (is_favoured[first] and potential[first] > _MIN_UNIFORM_POTENTIAL):
        return None
    e, p = rows.energy[first], rows.pressure[first]
    continued = e * np.sqrt(pressure / p)
    mismatch = np.abs(enthalpy + 2 * (p / e - pressure / continued) - table_enthalpy[first])
    mismatch[(pressure > p / 1.02) | (continued < 1.02 * energy)] = np.inf
    top = int(np.argmin(mismatch))
    if mismatch[top] == np.inf:
        return None
    return first, np.append(energy[: top + 1], continued[top]), pressure[[*range(top + 1), top]]


def join_crust(rows: Rows, name: str, notes: list[str]) -> Rows:
    require(rows.pressure[0] > 0, "the table reaches zero pressure, and has no room for a crust.")
    first, energy, pressure = _join_by_potential(rows, name) or _join_by_pressure(rows, name)
    require(
        len(energy),
        'the lowest pressure is under any crust\'s. Check `units`, or pass `surface="polytrope"`.',
    )
    start = rows.energy[first]
    note = f"The table has no crust: joined the {name} crust below {start / G_CM3:.3g} g/cm^3."
    if first:
        note += f" It replaces the {first} lowest rows, which are softer than a crust."
    if start > INNER_CRUST_ENERGY:
        note += " The model's own crust could move radii by 0.1 to 0.5 km."
    notes.append(note)
    return rows.select(slice(first, None)).prepend(energy, pressure)
