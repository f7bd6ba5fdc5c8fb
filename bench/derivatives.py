"""The errors and the cost of `compute_jacobian`: python -m eos_tov.bench.derivatives"""

from collections.abc import Callable
from functools import partial

import numpy as np
import typer

from eos_tov.bench.timing import measure_best_times
from eos_tov.derivatives.jacobian import compute_jacobian
from eos_tov.priors.base import BuiltinPrior
from eos_tov.priors.registry import PRIORS, get_prior
from eos_tov.solver.family import solve_family
from eos_tov.solver.sequences import solve_sequences
from eos_tov.solver.stars import solve_stars

_DENSITY = np.geomspace(0.25, 1.15, 32)
_MASS, _TIGHT_RTOL, _STEP = 1.4, 1e-10, 1e-4
_TIMED_COUNT = 500


def _solve_at_density(prior: BuiltinPrior, density: np.ndarray, latent: np.ndarray) -> np.ndarray:
    return np.array(solve_stars(prior.build_eos(latent), density, rtol=_TIGHT_RTOL)[1:4])


def _solve_at_mass(prior: BuiltinPrior, latent: np.ndarray) -> np.ndarray:
    """R and Lambda at _MASS, and the mass of the heaviest causal star."""
    eos = prior.build_eos(latent)
    family, is_limited = (
        solve_family(eos, rtol=_TIGHT_RTOL),
        solve_sequences(eos).max_mass_is_causal_limit,
    )
    max_mass = np.where(is_limited, family.causal_limit_star.mass, family.max_mass)
    return np.array([*family.at_mass(_MASS, twin=0)[2:4], max_mass])[..., None]


def _measure_errors(
    solve: Callable[[np.ndarray], np.ndarray], latent: np.ndarray, actual: np.ndarray
) -> np.ndarray:
    """The largest error in each row of `actual` over its largest entry, by central differences.

    The error of an entry is the lesser with two steps, since a kink may lie within the longer one.
    """
    count, dimension = latent.shape
    errors = []
    for step in _STEP, _STEP / 10:
        shifts = step * np.array([1, -1])[:, None, None, None] * np.eye(dimension)
        values = solve((latent[:, None] + shifts).reshape(-1, dimension))
        above, below = np.moveaxis(values.reshape(3, 2, count, dimension, -1), (1, 3), (0, 4))
        errors.append(np.abs(actual - (above - below) / (2 * step)))
    return np.fmin(*errors).max(axis=-1) / np.abs(actual).max(axis=-1)


def _format_errors(errors: np.ndarray) -> str:
    return "{:.0e}, {:.0e}".format(*np.nanquantile(errors, [0.99, 1]))


def main(count: int = 50, seed: int = 0) -> None:
    """Print the 99th percentile and the maximum of the errors, and the cost in solves."""
    print("| Prior | 32 stars | 2 stars | At 1.4 Msun | Mmax | us | solves |\n" + "|---" * 7 + "|")
    for prior in map(get_prior, PRIORS):
        draws = np.random.default_rng(seed).standard_normal(
            (4 * _TIMED_COUNT + 4 * count, prior.dimension)
        )
        draws = draws[prior.build_eos(draws).is_valid]
        latent, columns = draws[:count], []
        for density in _DENSITY, _DENSITY[[9, 27]]:
            jacobian = compute_jacobian(prior, latent, density)
            actual = np.array([jacobian.mass, jacobian.radius, jacobian.tidal_deformability])
            columns.append(
                _measure_errors(partial(_solve_at_density, prior, density), latent, actual)
            )
        latent = latent[: max(1, 4 * count // prior.dimension)]
        jacobian = compute_jacobian(prior, latent, mass=_MASS)
        rows = jacobian.radius, jacobian.tidal_deformability, np.asarray(jacobian.max_mass)[:, None]
        errors = _measure_errors(partial(_solve_at_mass, prior), latent, np.array(rows))
        timed = draws[:_TIMED_COUNT]
        calls: list[Callable[[], object]] = [
            partial(compute_jacobian, prior, timed, _DENSITY),
            partial(solve_stars, prior.build_eos(timed), _DENSITY),
        ]
        seconds, solve_seconds = measure_best_times(calls, 3)
        cells = [prior.name, *map(_format_errors, (*columns, errors[:2], errors[2]))]
        cells += [f"{1e6 * seconds / len(timed):.0f}", f"{seconds / solve_seconds:.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
