"""An ensemble near the posterior, by randomized maximum a posteriori.

Each member has its own draw from the prior, the anchor, and its own perturbation of the data. It
minimizes chi^2 plus the prior's norm of what it adds to its anchor. Where the data say nothing,
the members stay where the prior put them.

The descent is Levenberg-Marquardt, with stars from the solver and derivatives from the emulator.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from eos_tov.errors import require
from eos_tov.likelihood.closest_approach import PerturbedData, perturb_data
from eos_tov.nn.eos_network import differentiate_network, solve_exact_stars
from eos_tov.nn.prediction import Emulator
from eos_tov.nn.residuals import linearize_band, linearize_sources
from eos_tov.nn.scaling import UnitScaling
from eos_tov.observations.model import Observations
from eos_tov.priors.smooth import GRID, SmoothPrior
from eos_tov.progress import Progress

_INITIAL_SHRINKAGE = 0.7  # members start this far towards the prior's mean, clear of local minima
# Precise data start with less weight: that at which this is the median chi^2 of a source.
_INITIAL_CHI_SQUARED, _WEIGHT_GROWTH = 10.0, 5.0
_MIN_DAMPING, _DAMPING_RISE, _DAMPING_FALL = 0.5, 6.0, 0.4
_LOSS_TOLERANCE = 1.0  # a member has converged once its next step promises less
_CONVERGED_FRACTION = 0.85  # of the members; the others are near enough for a proposal
# The root of the loss is a distance from a unit Gaussian draw, and so has Gaussian tails.
_OUTLIER_SIGMAS = 4.0


class _Linearization(NamedTuple):
    """Of each member's residuals r, with the Jacobian J by its weights."""

    chi_squared: np.ndarray
    gradient: np.ndarray  # J^T r
    curvature: np.ndarray  # J^T J


def check_emulator(emulator: Emulator, observations: Observations) -> None:
    grid = emulator.density
    require(
        grid.shape == GRID.shape
        and np.allclose(grid, GRID)
        and emulator.record["dataset"].get("crust") is None,
        "this emulator is for another density grid or crust than the fit's. Train one on a "
        "dataset of the prior mixed, with the default grid and crust. One trained on the prior "
        'paper needs `method="paper"`.',
    )
    require(
        not (observations.mergers and isinstance(emulator.scaling, UnitScaling)),
        "a merger needs Lambda, which only a moments or resmlp emulator gives.",
    )


def _linearize(
    latent: np.ndarray,
    data: PerturbedData,
    observations: Observations,
    emulator: Emulator,
    prior: SmoothPrior,
    min_mass: float,
) -> _Linearization:
    eos, fields = prior.build_eos(latent), 3 if observations.mergers else 2
    jacobian = differentiate_network(prior, latent, eos, emulator, fields)
    blocks = linearize_sources(data, solve_exact_stars(eos, fields), min_mass)
    band = observations.band
    theory = [] if band is None else [linearize_band(band, np.log(eos.pressure(GRID)))]
    total = _Linearization(*(np.zeros((len(latent), *[prior.dimension] * n)) for n in range(3)))
    for members, values, gradient, by in chain(blocks, theory):
        slopes = gradient.reshape(*values.shape, -1) @ jacobian[members, by].reshape(
            len(values), -1, prior.dimension
        )
        transposed = slopes.astype(float).transpose(0, 2, 1)
        total.chi_squared[members] += np.sum(values**2, axis=1)
        total.gradient[members] += np.matvec(transposed, values)
        total.curvature[members] += transposed @ slopes
    return total


@np.errstate(all="ignore")
def optimize_ensemble(
    observations: Observations,
    emulator: Emulator,
    prior: SmoothPrior,
    *,
    seed: int,
    members: int,
    steps: int,
    min_mass: float,
    progress: Progress,
) -> np.ndarray:
    """The members' latent vectors after at most `steps`, but for those in a local minimum."""
    rng = np.random.default_rng(seed)
    anchor = rng.standard_normal((members, prior.dimension))
    data = perturb_data(observations, rng, members)

    def linearize(rows: np.ndarray, addition: np.ndarray) -> _Linearization:
        own = [(group, perturbation[rows]) for group, perturbation in data]
        return _linearize(anchor[rows] + addition, own, observations, emulator, prior, min_mass)

    addition, damping = -_INITIAL_SHRINKAGE * anchor, np.zeros(members)
    state = linearize(np.arange(members), addition)
    weight = min(1.0, _INITIAL_CHI_SQUARED * len(observations) / np.median(state.chi_squared))
    for _ in range(steps):
        downhill = -weight * state.gradient - addition
        matrix = weight * state.curvature + (1 + damping[:, None, None]) * np.eye(prior.dimension)
        change = np.linalg.solve(matrix, downhill[..., None])[..., 0]
        rows = np.flatnonzero(np.vecdot(change, downhill) > _LOSS_TOLERANCE)
        progress("Optimizing the ensemble", members - len(rows), members)
        if weight == 1 and len(rows) <= (1 - _CONVERGED_FRACTION) * members:
            break
        if len(rows):
            moved = addition[rows] + change[rows]
            trial = linearize(rows, moved)
            rise = np.sum(moved**2 - addition[rows] ** 2, axis=1)
            is_better = weight * (trial.chi_squared - state.chi_squared[rows]) + rise < 0
            for kept, new in zip((addition, *state), (moved, *trial), strict=True):
                kept[rows[is_better]] = new[is_better]
            raised = _DAMPING_RISE * np.maximum(damping[rows], _MIN_DAMPING)
            damping[rows] = np.where(is_better, _DAMPING_FALL * damping[rows], raised)
        weight = min(1.0, _WEIGHT_GROWTH * weight)
    distance = np.sqrt(np.nan_to_num(state.chi_squared + np.sum(addition**2, axis=1), nan=np.inf))
    return (anchor + addition)[distance <= np.median(distance) + _OUTLIER_SIGMAS]
