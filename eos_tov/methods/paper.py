"""The method `paper`: the ensemble of Soma et al. (2022), whose members are the samples."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from eos_tov import defaults
from eos_tov.eos.model import EquationOfState
from eos_tov.errors import require
from eos_tov.io.atomic import PathLike
from eos_tov.likelihood.closest_approach import (
    PerturbedData,
    build_curves,
    compute_total_chi_squared,
)
from eos_tov.methods.base import (
    MemberStatus,
    Problem,
    Samples,
    check_emulator_error,
    evaluate_each_term,
)
from eos_tov.priors.gridded import build_paper_eos
from eos_tov.priors.smooth import SmoothPrior
from eos_tov.progress import Progress
from eos_tov.solver.stars import solve_stars

if TYPE_CHECKING:
    from eos_tov.nn.emulator import Emulator
    from eos_tov.nn.paper_fit import OptimizationResult

_STILL_FALLING, _STUCK = 0.1, 4.0  # in the square root of the loss, which counts sigmas
_CURVE_POINTS = 96
_PAIRS_PER_BATCH = 5000  # of a member and a source: each takes memory for every chord


def check_problem(problem: Problem, emulator: PathLike | None) -> None:
    settings, observations = problem.settings, problem.observations
    require(
        problem.prior == SmoothPrior()
        and settings.mass_prior == defaults.MASS_PRIOR
        and not settings.prior_only,
        "the paper's method has no prior. Leave out `prior`, `saturation_pressure`, `mass_prior` "
        "and `prior_only`.",
    )
    require(
        observations.is_plain and not problem.terms,
        "the paper's method takes only masses and radii with error bars: no samples, grids, "
        "mergers, bounds, other quantities, source priors, theory or other terms. Use "
        '`method="network"` or `method="posterior"`.',
    )
    require(
        any(row.radius is not None for row in observations.rows),
        "the paper's method has no prior, so masses alone would leave its EoSs where they "
        'start. Add a star with a radius, or use `method="network"`.',
    )


def _compute_exact_loss(
    eos: EquationOfState, grid: np.ndarray, data: PerturbedData, min_mass: float
) -> np.ndarray:
    """The loss of the descent, with the solver in place of the emulator."""
    solved = solve_stars(eos, np.geomspace(grid[0], grid[-1], _CURVE_POINTS))
    stars, loss = np.nan_to_num(np.stack([solved.mass, solved.radius], axis=1)), np.empty(len(eos))
    pair_count = len(eos) * sum(perturbation.shape[1] for _, perturbation in data)
    for rows in np.array_split(np.arange(len(eos)), 1 + pair_count // _PAIRS_PER_BATCH):
        batch = [(group, perturbation[rows]) for group, perturbation in data]
        loss[rows] = compute_total_chi_squared(batch, build_curves(stars[rows], min_mass, np), np)
    return loss


def classify_members(exact_loss: np.ndarray, loss: np.ndarray, late_loss: np.ndarray) -> np.ndarray:
    """MemberStatus codes, by the square root of each loss.

    At the true minimum that is the distance from a unit Gaussian draw to a fixed set, so it passes
    its median by t no more often than a Gaussian passes t sigma. Beyond that, a member is stuck.
    """
    exact, final, late = np.sqrt([exact_loss, loss, late_loss])
    failures = {
        MemberStatus.STUCK: ~(exact <= np.median(np.nan_to_num(exact, nan=np.inf)) + _STUCK),
        MemberStatus.STILL_FALLING: ~(late <= final + _STILL_FALLING),
    }
    return np.select(list(failures.values()), list(failures), MemberStatus.CONVERGED).astype(
        np.uint8
    )


def _build_samples(
    problem: Problem, optimum: "OptimizationResult", emulator: "Emulator"
) -> Samples:
    grid, min_mass = emulator.density, problem.settings.min_mass
    eos = build_paper_eos(grid, optimum.pressure)
    loss = _compute_exact_loss(eos, grid, optimum.data, min_mass)
    status = classify_members(loss, optimum.loss, optimum.late_loss)
    status[np.isfinite(eos.causal_limit)] = MemberStatus.ACAUSAL
    each_term = evaluate_each_term(problem.build_likelihood(), eos)
    check = check_emulator_error(emulator, eos, min_mass)
    return Samples(eos, grid, np.empty((len(eos), 0)), {}, each_term, status, loss, emulator=check)


def run_method(
    problems: Sequence[Problem], emulator: PathLike | None, progress: Progress
) -> list[Samples]:
    progress("Loading TensorFlow", 0, 0)
    from eos_tov.nn.emulator import PAPER_EMULATOR, read_emulator
    from eos_tov.nn.paper_fit import optimize_ensembles
    from eos_tov.nn.resampling import DataSet

    settings, loaded = problems[0].settings, read_emulator(emulator or PAPER_EMULATOR)
    optima = optimize_ensembles(
        [DataSet(problem.observations, problem.settings.seed) for problem in problems],
        loaded,
        members=settings.members,
        steps=settings.steps,
        min_mass=settings.min_mass,
        progress=progress,
    )
    return [_build_samples(*pair, loaded) for pair in zip(problems, optima, strict=True)]
