"""The curves of an ensemble or of one EoS, in one form, so that a panel draws either."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eos_tov.blocks import run_in_blocks
from eos_tov.eos.model import EquationOfState, Matter
from eos_tov.results.bands import compute_midpoints
from eos_tov.results.ensemble import Ensemble
from eos_tov.results.result import FitResult
from eos_tov.solver.sequences import StellarSequences, solve_sequences
from eos_tov.units import SATURATION_DENSITY

type Samples = tuple[np.ndarray, np.ndarray]  # x, and (members, x) values

_INERTIA_STRIDE = 4  # of the mass grid: each moment of inertia costs a solution
_INERTIA_RTOL = 1e-4
_ENERGY_POINT_COUNT, _EOS_POINT_COUNT = 48, 400


class Curves(NamedTuple):
    """Arrays have a row for each member. Densities are in n_sat."""

    tabulate_stars: Callable[[str], Samples]  # by mass, for a quantity of StellarSequences
    density: np.ndarray
    matter: Matter
    sound_speed_density: np.ndarray


def _solve_moments_of_inertia(result: FitResult, members: Ensemble) -> Samples:
    settings, mass = result.settings, result.mass[::_INERTIA_STRIDE]
    limit, values = result.eos.max_sound_speed, np.empty((len(members), len(mass)))
    eos = EquationOfState(members.segments, rounding=result.eos_rounding, max_sound_speed=limit)

    def solve_block(rows: slice) -> None:
        sequences = solve_sequences(
            eos[rows], min_mass=mass[0], rtol=_INERTIA_RTOL, causal=not settings.is_paper
        )
        values[rows] = sequences.interpolate("moment_of_inertia", mass[None])

    run_in_blocks(solve_block, len(eos))
    return mass, values


def build_member_curves(result: FitResult, members: Ensemble) -> Curves:
    def tabulate_stars(quantity: str) -> Samples:
        if quantity == "moment_of_inertia":
            return _solve_moments_of_inertia(result, members)
        return result.mass, getattr(members, quantity)

    matter = Matter(members.pressure, members.energy_density, members.sound_speed_squared)
    density = result.density / SATURATION_DENSITY
    return Curves(tabulate_stars, density, matter, compute_midpoints(density))


def build_eos_curves(sequences: StellarSequences, low: float, high: float) -> Curves:
    """Stable, causal stars with NaN between branches, and causal matter from `low` to `high`."""
    lines, eos = sequences.polylines, sequences.eos
    spans = zip(lines.first, lines.last, strict=True)
    positions = np.concatenate([[], *(np.r_[first : last + 1, np.nan] for first, last in spans)])

    def tabulate_stars(quantity: str) -> Samples:
        mass, values = (sequences.evaluate(x, positions[None]) for x in ("mass", quantity))
        return mass[0], values

    density = np.geomspace(low, high, _EOS_POINT_COUNT)
    is_causal = density <= eos.causal_limit[:, None]
    matter = Matter._make(np.where(is_causal, x, np.nan) for x in eos.matter(density))
    return Curves(
        tabulate_stars, density / SATURATION_DENSITY, matter, density / SATURATION_DENSITY
    )


def tabulate_pressure_by_energy(curves: Curves) -> Samples:
    """Each member's P at common energy densities.

    Each end of the grid lies where 1% of the members end: those left would be a biased sample.
    """
    pressure, energy, _ = curves.matter
    if len(energy) == 1:
        return energy[0], pressure
    low = np.nanquantile(np.fmin.reduce(energy, axis=1), 0.99)
    high = np.nanquantile(np.fmax.reduce(energy, axis=1), 0.01)
    grid = np.geomspace(low, high, _ENERGY_POINT_COUNT)
    rows = zip(np.nan_to_num(energy, nan=np.finfo(float).max), pressure, strict=True)
    return grid, np.array([np.interp(grid, x, y, np.nan, np.nan) for x, y in rows])
