"""A star's observables beyond mass, radius and Lambda, and its radial profile."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.compiled import device_function, run_parallel, stack_kernel
from eos_tov.defaults import TIGHT_RTOL
from eos_tov.eos.model import EquationOfState, check_eos, check_valid_eos
from eos_tov.eos.segments import Segment, compute_energy_and_pressure, compute_sound_speed_squared
from eos_tov.errors import NoSuchStarError, require
from eos_tov.solver.equations import compute_love_number
from eos_tov.solver.moments import integrate_moments
from eos_tov.solver.single_star import STEP_HISTORY_FIELDS, integrate_star, read_step
from eos_tov.solver.stars import check_rtol, format_stars
from eos_tov.solver.status import Status
from eos_tov.solver.step_control import MAX_STEPS, locate_center
from eos_tov.solver.stepping import finalize_star
from eos_tov.units import SOLAR_MASS_KM, SOLVER_LENGTH_KM

_FIRST_STEP_FRACTION = 1e-4  # of the central eta: it ends at a hundredth of the radius


class Structure(NamedTuple):
    """The fields of Stars, and more. The moment of inertia, of slow rotation, is in Msun km^2."""

    central_density: np.ndarray
    mass: np.ndarray
    radius: np.ndarray
    tidal_deformability: np.ndarray
    status: np.ndarray
    love_number: np.ndarray
    baryon_mass: np.ndarray
    moment_of_inertia: np.ndarray
    central_pressure: np.ndarray
    central_energy_density: np.ndarray
    central_sound_speed_squared: np.ndarray

    def __repr__(self) -> str:
        return format_stars(self)


class Profile(NamedTuple):
    """From the center to the surface. A density jump has a point on each side, at one radius."""

    radius: np.ndarray
    mass: np.ndarray  # enclosed
    density: np.ndarray
    pressure: np.ndarray
    energy_density: np.ndarray
    sound_speed_squared: np.ndarray
    lapse: np.ndarray  # sqrt(-g_tt)

    def __repr__(self) -> str:
        return f"<Profile of {self.mass[-1]:.3f} Msun, {len(self.mass)} points>"


@device_function
def solve_star_structure(
    table: np.ndarray, density: float, rtol: float, step_history: np.ndarray
) -> tuple[int, int, tuple[float, ...]]:
    """The status; the count of steps; and M, R, Lambda, k2, the baryon mass and I, or NaN."""
    (status, center), step_count, nan = locate_center(table, density), 0, math.nan
    if status == Status.OK.value:
        step_count, surface = integrate_star(
            table, center, _FIRST_STEP_FRACTION * center.eta, rtol, step_history
        )
        status, (mass, radius, tidal) = finalize_star(step_count > 0, surface, center.eta)
        if status == Status.OK.value:
            baryons, inertia = integrate_moments(table, step_history[:step_count])
            love_number = compute_love_number(surface.u * surface.w, surface.z)
            baryons *= mass / surface.w
            inertia *= mass * SOLVER_LENGTH_KM**2 / surface.w
            return status, step_count, (mass, radius, tidal, love_number, baryons, inertia)
    return status, step_count, (nan, nan, nan, nan, nan, nan)


@stack_kernel
def _solve_individually(
    table: np.ndarray,
    density: np.ndarray,
    rtol: float,
    out: np.ndarray,
    status: np.ndarray,
    step_history: np.ndarray,
) -> int:
    """Fill a row of `out` for each star. Return the last one's count in `step_history`."""
    step_count = 0
    for star in range(len(density)):
        status[star], step_count, observables = solve_star_structure(
            table, density[star], rtol, step_history
        )
        for column in range(len(observables)):
            out[star, column] = observables[column]
    return step_count


def _allocate_step_history() -> np.ndarray:
    return np.empty((MAX_STEPS, STEP_HISTORY_FIELDS))  # only the pages that are written take memory


def solve_structure(
    eos: EquationOfState,
    central_density: ArrayLike,
    *,
    rtol: float = TIGHT_RTOL,
    paired: bool = False,
) -> Structure:
    """As `solve_stars`, with more observables. It is slower, since stars do not share steps."""
    rtol = check_rtol(rtol)
    rows, shape = check_eos(eos).broadcast_density(central_density, paired=paired)
    out = np.full((len(eos), rows.shape[1], 6), np.nan)
    status, tables = np.empty(out.shape[:2], np.uint8), eos.tables

    def solve_eos_range(start: int, stop: int) -> None:
        step_history = _allocate_step_history()
        for i in range(start, stop):
            _solve_individually(
                tables[i], rows[i % len(rows)], rtol, out[i], status[i], step_history
            )

    run_parallel(solve_eos_range, len(eos), grain=1 + 256 // (1 + rows.shape[1]))
    observables = np.moveaxis(out, 2, 0).reshape(6, *shape)
    density = np.broadcast_to(rows, status.shape).reshape(shape)
    matter = eos.matter(central_density, paired=paired)
    return Structure._make(
        [density, *observables[:3], status.reshape(shape), *observables[3:], *matter]
    )


def solve_profile(
    eos: EquationOfState, central_density: float, *, rtol: float = TIGHT_RTOL
) -> Profile:
    """The radial profile of one star, at the end of each of the solver's steps."""
    require(
        not check_eos(eos).is_batch and np.ndim(central_density) == 0,
        "a profile is of one star: give one EoS and one central density.",
    )
    check_valid_eos(eos)
    density, status = np.array([central_density], float), np.empty(1, np.uint8)
    step_history = _allocate_step_history()
    step_count = _solve_individually(
        eos.segments, density, check_rtol(rtol), np.empty((1, 6)), status, step_history
    )
    if status[0] != Status.OK:
        raise NoSuchStarError(
            f"no star has a central density of {density[0]:g} fm^-3: {Status(status[0]).name}."
        )
    points, u, w, last_density = [], 0.0, 0.0, math.nan
    for row, start, end, state in map(read_step, step_history[:step_count]):
        if start.density != last_density:
            points.append((row, *start, u, w))
        (u, w, _), last_density = state, end.density
        points.append((row, *end, u, w))
    rows, eta, density, radius_squared, mean_density = np.transpose(points)
    segment = Segment(*eos.segments[rows.astype(int)].T)
    energy, pressure = np.array(compute_energy_and_pressure(segment, eta, density))
    pressure[-1] = 0.0  # not the rounding of a difference
    radius = np.sqrt(radius_squared) * SOLVER_LENGTH_KM
    return Profile(
        radius,
        radius_squared * mean_density * radius / SOLAR_MASS_KM,
        density,
        pressure,
        energy,
        np.array(compute_sound_speed_squared(segment, eta)),
        math.sqrt(1 - 2 * u * w) / (1 + eta),
    )
