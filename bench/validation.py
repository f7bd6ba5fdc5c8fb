"""The solver's accuracy over a prior: python -m eos_tov.bench.validation --help"""

import json
from collections.abc import Callable

import numba
import numpy as np
import typer

from eos_tov.compiled import OPTIONS
from eos_tov.defaults import BATCH_RTOL
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.spec import integrate_spec
from eos_tov.priors.draws import draw_parameters
from eos_tov.priors.registry import get_prior
from eos_tov.priors.smooth import GRID
from eos_tov.solver.cpu import select_precision
from eos_tov.solver.single_star import solve_star
from eos_tov.solver.stability import find_stable_intervals, find_stable_stars
from eos_tov.solver.stars import Stars, solve_stars
from eos_tov.solver.status import Status

_CHUNK = 20_000


@numba.njit(**OPTIONS)
def _fill_stars(
    tables: np.ndarray,
    working_tables: np.ndarray,
    density: np.ndarray,
    rtol: float,
    out: np.ndarray,
) -> None:
    for eos in range(len(tables)):
        table, working_table, row = tables[eos], working_tables[eos], density[eos % len(density)]
        for star in range(len(row)):
            out[3, eos, star], observables = solve_star(table, working_table, row[star], rtol)
            out[0, eos, star], out[1, eos, star], out[2, eos, star] = observables


def solve_as_on_gpu(eos: EquationOfState, density: np.ndarray, *, rtol: float) -> Stars:
    """The GPU's per-star driver in the GPU's precision, but compiled for the CPU."""
    rows = eos.broadcast_density(density)[0]
    out = np.empty((4, len(eos), rows.shape[1]))
    _fill_stars(eos.tables, eos.tables.astype(select_precision(rtol).dtype), rows, rtol, out)
    mass, radius, tidal, status = out
    return Stars(np.broadcast_to(rows, mass.shape), mass, radius, tidal, status.astype(np.uint8))


_DRIVERS: dict[str, Callable[..., Stars]] = {"cpu": solve_stars, "per_star": solve_as_on_gpu}


def _compute_max_errors(stars: Stars, truth: Stars, truth_rtol: float) -> np.ndarray:
    """(stable above 0.5 Msun, any OK) x (M, R, Lambda)."""
    # A NaN with the status OK propagates through both maxima.
    errors = np.abs(np.array(stars[1:4]) / truth[1:4] - 1)
    stable = find_stable_stars(find_stable_intervals(truth, truth_rtol)) & (truth.mass > 0.5)
    groups = (stable, stars.ok & truth.ok)
    return np.array([errors[:, group].max(axis=1, initial=0) for group in groups])


def main(
    count: int = 1_000_000,
    seed: int = 100,
    prior: str = "mixed",
    rtol: float = BATCH_RTOL,
    per_star: bool = False,
) -> None:
    """`rtol` against a thousandth of it, on the grid and at random central densities.

    --per-star also checks the GPU's driver, compiled for the CPU.
    """
    drivers, truth_rtol = list(_DRIVERS)[: 1 + per_star], rtol / 1000
    max_errors = {name: np.zeros((2, 3)) for name in drivers}
    statuses = {name: np.zeros(len(Status), int) for name in drivers}
    for start in range(0, count, _CHUNK):
        parameters = draw_parameters(get_prior(prior), seed, start, min(start + _CHUNK, count))
        eos = integrate_spec(get_prior(prior).build_spec(parameters))
        fractions = np.random.default_rng([seed, start]).random((len(eos), 8))
        for density in (GRID, np.sort(GRID[0] * (GRID[-1] / GRID[0]) ** fractions)):
            truth = solve_stars(eos, density, rtol=truth_rtol)
            for name in drivers:
                stars = _DRIVERS[name](eos, density, rtol=rtol)
                errors = _compute_max_errors(stars, truth, truth_rtol)
                max_errors[name] = np.maximum(max_errors[name], errors)
                statuses[name] += np.bincount(stars.status.ravel(), minlength=len(Status))
    report = {
        name: {
            "worst_stable_above_half_msun": max_errors[name][0].tolist(),
            "worst_with_status_ok": max_errors[name][1].tolist(),
            "statuses": {x.name: int(statuses[name][x]) for x in Status if statuses[name][x]},
        }
        for name in drivers
    }
    print(json.dumps(report))


if __name__ == "__main__":
    typer.run(main)
