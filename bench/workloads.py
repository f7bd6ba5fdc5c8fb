"""Benchmark workloads: random EoSs, each with 32 stars from 0.5 Msun to Mmax."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from eos_tov.eos.model import EquationOfState
from eos_tov.eos.polytrope import MAX_DENSITY, four_parameter_polytrope, piecewise_polytrope
from eos_tov.eos.segments import DENSITY
from eos_tov.solver.family import solve_family
from eos_tov.solver.search import make_log_grid
from eos_tov.solver.stars import RTOL_RANGE, solve_stars
from eos_tov.tables.tabulated import TOLERANCE, tabulated_eos

STAR_COUNT, TABLE_ROWS = 32, 1000
# Peers are timed, and all errors are measured, on this many leading EoSs of a workload.
EVALUATED_EOS_COUNT = 8
# log10 p1 and the three Gammas: a box around most of the fits of Read et al. (2009).
_PARAMETER_MINIMA, _PARAMETER_MAXIMA = (34.2, 2.4, 2.2, 2.0), (34.8, 3.5, 3.5, 3.4)
_VACUUM_DENSITY, _SURFACE_DENSITY, _CORE_DENSITY = 1e-24, 6e-14, 0.02  # fm^-3
_SMOOTH_SEGMENT_COUNT, _SMOOTHING_WIDTH = 12_000, 0.1  # the second is in ln n
_DENSITY_MARGIN = 1.05  # a table's last density over the highest central density


class Rows(NamedTuple):
    density: np.ndarray
    pressure: np.ndarray
    energy_density: np.ndarray
    sound_speed_squared: np.ndarray


class Workload(NamedTuple):
    """EoSs that are known exactly. In a workload of tables, solvers see only rows of them."""

    name: str
    eos: EquationOfState
    density: np.ndarray  # (n_eos, STARS)
    parameters: np.ndarray | None = None  # of polytropes

    def take_first(self, count: int) -> "Workload":
        parameters = None if self.parameters is None else self.parameters[:count]
        return Workload(self.name, self.eos[:count], self.density[:count], parameters)

    @property
    def pressure(self) -> np.ndarray:
        return self.eos.pressure(self.density)

    def compute_truth(self) -> np.ndarray:
        """(3, n_eos, STARS): M, R and Lambda."""
        return np.array(solve_stars(self.eos, self.density, rtol=RTOL_RANGE[0])[1:4])

    def tabulate(self, rows: int = TABLE_ROWS) -> list[Rows]:
        """A table of each EoS, with two thirds of the rows in the core."""
        crust = np.geomspace(_SURFACE_DENSITY, _CORE_DENSITY, rows // 3, endpoint=False)
        cores = (
            np.geomspace(_CORE_DENSITY, _DENSITY_MARGIN * n, rows - len(crust))
            for n in self.density[:, -1]
        )
        return [self._evaluate_rows(i, np.append(crust, core)) for i, core in enumerate(cores)]

    def compute_knots(self) -> list[Rows]:
        """Rows between which each EoS is a polytrope: exactly, or to its table's resolution."""
        if self.parameters is None:
            return self.tabulate()
        tops = self.eos.tables[..., DENSITY]
        return [
            self._evaluate_rows(i, np.append(_VACUUM_DENSITY, row)) for i, row in enumerate(tops)
        ]

    def _evaluate_rows(self, index: int, density: np.ndarray) -> Rows:
        return Rows(density, *self.eos[index].matter(density))


def choose_central_densities(eos: EquationOfState) -> np.ndarray:
    """Of stable stars that are also causal, since RePrimAnd rejects acausal ones."""
    family = solve_family(eos, rtol=1e-3)
    top = np.fmin(family.max_mass_star.central_density, eos.causal_limit / _DENSITY_MARGIN**2)
    return make_log_grid(family.at_mass(0.5, twin=0).central_density, top, STAR_COUNT)


def build_polytrope_workload(count: int, seed: int) -> Workload:
    parameters = np.random.default_rng(seed).uniform(
        _PARAMETER_MINIMA, _PARAMETER_MAXIMA, (count, 4)
    )
    eos = four_parameter_polytrope(*parameters.T)
    return Workload("polytropes", eos, choose_central_densities(eos), parameters)


def build_table_workload(count: int, seed: int) -> Workload:
    """Polytropes with a smoothed Gamma, so that a few segments cannot represent them."""
    edges = np.geomspace(_SURFACE_DENSITY, MAX_DENSITY, _SMOOTH_SEGMENT_COUNT + 1)
    polytropic = build_polytrope_workload(count, seed)
    pressure, step = polytropic.eos.pressure(edges), np.log(edges[1] / edges[0])
    gamma = gaussian_filter1d(
        np.diff(np.log(pressure)) / step, _SMOOTHING_WIDTH / step, mode="nearest"
    )
    eos = piecewise_polytrope(gamma, edges[1:-1], pressure=pressure[:, 0], density=edges[0])
    return Workload("tables", eos, choose_central_densities(eos))


def find_densities_at_pressure(
    eos: EquationOfState, pressure: np.ndarray, density: np.ndarray
) -> np.ndarray:
    """Stars are compared at equal central pressure, which is what most codes take."""
    for _ in range(3):
        current, energy, cs2 = eos.matter(density)
        density = density * (1 + (pressure - current) / (cs2 * (energy + current)))
    return density


def choose_table_tolerance(rtol: float) -> float:
    """A tighter rtol keeps more of a table's rows."""
    return min(TOLERANCE, 10 * rtol)


def build_solver_input(workload: Workload, rtol: float) -> tuple[EquationOfState, np.ndarray]:
    """The batch that eos-tov solves, and its central densities."""
    if workload.parameters is not None:
        return workload.eos, workload.density
    tolerance = choose_table_tolerance(rtol)
    segment_tables = [
        tabulated_eos(x.energy_density, x.pressure, x.density, tolerance=tolerance).segments
        for x in workload.tabulate()
    ]
    row_count = max(map(len, segment_tables))
    # Padding repeats the last row, which adds segments of zero width.
    eos = EquationOfState(
        np.array([np.pad(x, ((0, row_count - len(x)), (0, 0)), "edge") for x in segment_tables])
    )
    return eos, find_densities_at_pressure(eos, workload.pressure, workload.density)


def compute_max_errors(stars: ArrayLike, compute_truth: np.ndarray) -> dict[str, float | None]:
    """Of (3, ...) M, R and Lambda. None if a star is missing."""
    errors = np.abs(np.divide(stars, compute_truth) - 1).reshape(3, -1).max(axis=1).tolist()
    names = "mass", "radius", "lambda"
    return {
        k: error if np.isfinite(error) else None for k, error in zip(names, errors, strict=True)
    }
