"""Sequences and likelihoods against brute force: python -m eos_tov.bench.sequence_validation

The EoSs have one or two density jumps, or are self-bound. The reference solves thousands of stars
of each at a tight tolerance, and sums over them.
"""

import json
from typing import Any, NamedTuple

import numpy as np
import typer

from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import DENSITY
from eos_tov.eos.sound_speed import sound_speed_eos
from eos_tov.eos.spec import SegmentSpec, SegmentType, build_spec, integrate_spec
from eos_tov.likelihood.total import log_likelihood
from eos_tov.observations.model import Observation, Observations
from eos_tov.solver.family import Family, solve_family
from eos_tov.solver.stars import solve_stars

RTOLS = (1e-2, 1e-4, 1e-6, 1e-9)
MIN_BRANCH_WIDTH = 0.005  # Msun
MAX_LOG_LIKELIHOOD_ERROR = 0.05
_MIN_MASS, _PEAK_RANGE = 0.5, 10.0
_SHARED_SOURCES = 8

type Branch = tuple[np.ndarray, np.ndarray]  # masses and radii


class Errors(NamedTuple):
    branch_count: int
    lost_branch_count: int
    max_mass_error: float  # relative
    likelihood_count: int
    inaccurate_likelihood_count: int  # off by over MAX_LOG_LIKELIHOOD_ERROR
    log_likelihood_error: float


def draw_eos_with_jumps(rng: np.random.Generator, count: int) -> EquationOfState:
    """A third are self-bound. Half of all have a second jump, and some jumps are only soft."""
    steps = rng.uniform([0.2, 0.0, 0.1, 0.0], [1.4, 0.8, 0.6, 0.4], (count, 4))
    steps[:, 3] *= rng.random(count) < 0.5
    cs2 = rng.uniform([0.1, 0, 0.3, 0, 0.3], [0.6, 0.01, 1, 0, 1], (count, 5))
    cs2[:, 1] *= rng.random(count) < 0.2
    is_self_bound, surface = rng.random(count) < 1 / 3, rng.uniform(0.18, 0.4, count)
    pressure = rng.uniform(1.5, 8, count)
    bases = sound_speed_eos([0.16, 0.161], [0.05], pressure=pressure).tables
    bases[is_self_bound] = [0, 0, 0, 0, 0, 900]  # a jump from vacuum
    bases[is_self_bound, :, DENSITY] = surface[is_self_bound, None]
    tops = bases[:, -1:, DENSITY] * np.exp(np.cumsum(np.c_[steps, np.full(count, 1.3)], axis=1))
    pairs = zip(tops.T, cs2.T, strict=True)
    return integrate_spec(
        build_spec(bases, [SegmentSpec(SegmentType.SOUND_SPEED, *x) for x in pairs])
    )


def solve_reference_branches(eos: EquationOfState) -> list[Branch]:
    """Runs of rising mass, up to the first that starts at a minimum with a rising radius."""
    edges = np.unique(eos.segments[:, DENSITY])
    edges = edges[edges > 0.1]
    low, high = max(0.1, float(eos.surface_density)), edges[-1]
    graded = np.outer(edges, 1 + np.geomspace(1e-5, 0.05, 150)).ravel()
    density = np.unique(np.r_[np.geomspace(low, high, 2500), edges, graded[graded < high]])
    stars = solve_stars(eos, density, rtol=1e-8)
    mass, radius = stars.mass[stars.ok], stars.radius[stars.ok]
    # Every center within a jump gives the same star.
    is_new = np.hypot(np.diff(np.log(mass), prepend=-9), np.diff(np.log(radius), prepend=0)) > 1e-6
    mass, radius = mass[is_new], radius[is_new]
    ends = np.flatnonzero(np.diff(np.diff(mass) > 0, prepend=False, append=False))
    branches: list[Branch] = []
    for first, last in ends.reshape(-1, 2):
        if branches and (np.diff(radius[first - 1 : first + 2]) > 0).all():
            break
        branches.append((mass[first : last + 1], radius[first : last + 1]))
    return branches


def compute_reference_likelihood(branches: list[Branch], row: Observation) -> float:
    """By the midpoint rule, on eight parts of each interval. The errors must be symmetric."""
    total = 0.0
    for branch in branches:
        index = np.arange(len(branch[0]))
        mass, radius = (np.interp(np.arange(0, index[-1] + 0.01, 0.125), index, x) for x in branch)
        m, r = (mass[1:] + mass[:-1]) / 2, (radius[1:] + radius[:-1]) / 2
        twins = sum((other[0] <= m) & (m <= other[-1]) for other, _ in branches)
        a, rho = (m - row.mass) / row.mass_err_plus, row.correlation
        b = ((r - row.radius) / row.radius_err_plus - rho * a) / np.sqrt(1 - rho**2)
        widths = np.diff(np.maximum(mass, _MIN_MASS))
        total += np.sum(np.exp(-0.5 * (a * a + b * b)) * widths / twins)
    scale = 2 * np.pi * row.mass_err_plus * (row.radius_err_plus or 0) * np.sqrt(1 - rho**2)
    return float(np.log(total / scale + 1e-300))


def _draw_source(rng: np.random.Generator, mass: float, radius: float, name: str) -> Observation:
    dm, dr = np.exp(rng.uniform(np.log([0.01, 0.1]), np.log([0.2, 1.2]))).tolist()
    m, r = np.maximum(rng.normal([mass, radius], [2 * dm, 2 * dr]), [0.6, 4]).tolist()
    return Observation(name, m, dm, dm, r, dr, dr, float(rng.uniform(-0.8, 0.8)))


def _count_lost(branches: list[Branch], family: Family, index: int) -> int:
    own = family.branches.eos_index == index
    low, high = family.branches.lightest.mass[own], family.branches.heaviest.mass[own]
    # A dip within the tolerance joins two branches, which loses neither.
    return sum(
        not ((low < max(mass[0], 0.2) + 0.002) & (high > mass[-1] - 0.002)).any()
        for mass, _ in branches
        if mass[-1] - max(mass[0], 0.2) > MIN_BRANCH_WIDTH
    )


def measure_errors(count: int, seed: int) -> Errors:
    """Of each EoS in a batch at every tolerance, and alone at one."""
    rng = np.random.default_rng(seed)
    eos, rows = draw_eos_with_jumps(rng, count), range(_SHARED_SOURCES)
    shared = [_draw_source(rng, rng.uniform(0.7, 2.2), rng.uniform(10, 14), f"s{i}x") for i in rows]
    in_batch = log_likelihood(eos, Observations(tuple(shared)), per_term=True)
    families = [solve_family(eos, rtol=rtol) for rtol in RTOLS]
    branch_count, lost, mass_errors, errors = 0, 0, [0.0], []
    for index in range(count):
        branches = solve_reference_branches(eos[index])
        alone = solve_family(eos[index], rtol=RTOLS[index % len(RTOLS)])
        branch_count += len(branches)
        lost += _count_lost(branches, alone, 0) + sum(
            _count_lost(branches, x, index) for x in families
        )
        max_mass = max(mass[-1] for mass, _ in branches)
        mass_errors += [abs(alone.max_mass / max_mass - 1)]
        pairs = [(row, in_batch[row.name][index]) for row in shared]
        for mass, radius in branches:  # a source near each branch, however narrow
            star = rng.integers(len(mass))
            row = _draw_source(rng, mass[star], radius[star], "own")
            pairs.append((row, log_likelihood(eos[index], Observations((row,)))))
        for row, value in pairs:
            expected = compute_reference_likelihood(branches, row)
            if expected > -np.log(np.sqrt(2 * np.pi) * (row.radius_err_plus or 0)) - _PEAK_RANGE:
                errors.append(abs(value - expected))
    return Errors(
        branch_count,
        lost,
        float(max(mass_errors)),
        len(errors),
        int(np.sum(np.greater(errors, MAX_LOG_LIKELIHOOD_ERROR))),
        float(max(errors)),
    )


def main(count: int = 10_000, seed: int = 0) -> None:
    parts = [
        measure_errors(min(500, count - start), seed + start) for start in range(0, count, 500)
    ]
    report: dict[str, Any] = {
        name: (sum if name.endswith("count") else max)(values)
        for name, values in zip(Errors._fields, zip(*parts, strict=True), strict=True)
    }
    print(json.dumps(report))


if __name__ == "__main__":
    typer.run(main)
