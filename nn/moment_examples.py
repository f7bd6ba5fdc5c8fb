"""Training examples of the default emulator: exact stars, and pairs that hold exact derivatives."""

import numpy as np

from eos_tov.datasets.file import Dataset
from eos_tov.datasets.settings import DatasetSettings
from eos_tov.derivatives.grid_pressures import GridPressures
from eos_tov.derivatives.jacobian import compute_jacobian
from eos_tov.eos.model import EquationOfState
from eos_tov.nn.features import Grid, compute_star_features
from eos_tov.nn.moments import describe_eos
from eos_tov.nn.scaling import compute_log_observables, compute_star_weights

# An example holds stars of one EoS for their values, and then pairs of stars for a derivative.
VALUE_STARS, PAIRS = 8, 2
PAIR_SHIFT = 2e-3  # the change of each ln P, of random sign: one way in each star of a pair
_MIN_LOG_STEP = 5 * PAIR_SHIFT  # so that the shifted pressures still rise


def rebuild_eos(data: Dataset) -> EquationOfState:
    return DatasetSettings(**data.settings).get_prior().build_members(data.parameters)


def compute_log_units(log_pressure: np.ndarray, log_enthalpy: np.ndarray) -> list[np.ndarray]:
    """Of M, R and the reduced Lambda: h^2 / sqrt(P), h / sqrt(P) and 1. Tensors work too."""
    radius = log_enthalpy - 0.5 * log_pressure
    return [radius + log_enthalpy, radius, 0.0 * radius]


@np.errstate(all="ignore")
def describe_stars(eos: EquationOfState, grid: Grid, observables: np.ndarray) -> np.ndarray:
    """(n_eos, points, FEATURE_COUNT + 3): ln of the features, and then the scale-free targets."""
    pressure, matter = describe_eos(eos, grid.density)
    features = np.log(compute_star_features(grid, np.log(pressure), matter))
    units = compute_log_units(np.log(pressure), features[0])
    targets = compute_log_observables(*observables).swapaxes(0, 1) - units
    return np.stack([*features, *targets], axis=-1)


def draw_stars(data: Dataset, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """VALUE_STARS grid indices of each EoS, by systematic resampling, and the EoS's weight."""
    cumulative = np.cumsum(compute_star_weights(data) * np.isfinite(data.mass), axis=1)
    levels = (np.arange(VALUE_STARS) + rng.random((len(cumulative), 1))) / VALUE_STARS
    indices = (cumulative[:, None, :-1] < (levels * cumulative[:, -1:])[..., None]).sum(axis=-1)
    return indices, cumulative[:, -1:] / cumulative.shape[1]


def _describe_pairs(
    pressure: np.ndarray, grid: Grid, indices: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(2, n_eos, stars, columns): stars of polytropes through `pressure`, shifted both ways."""
    prior, rows = GridPressures(grid.density), np.arange(len(indices))[:, None]
    ramp = _MIN_LOG_STEP * np.arange(prior.dimension)
    log_pressure = np.maximum.accumulate(np.log(pressure) - ramp, axis=1) + ramp
    shift = PAIR_SHIFT * rng.choice([-1.0, 1.0], log_pressure.shape)
    jacobian = compute_jacobian(prior, log_pressure, grid.density[indices])
    values = np.array(jacobian.stars[1:4])
    slopes = jacobian.mass, jacobian.radius, jacobian.tidal_deformability
    changes = np.array([np.einsum("nsj,nj->ns", x, shift) for x in slopes]) / values
    sides = []
    for sign in 1, -1:
        observables = np.full((3, *log_pressure.shape), np.nan)
        observables[:, rows, indices] = values * np.exp(sign * changes)
        eos = prior.build_eos(log_pressure + sign * shift)
        sides.append(describe_stars(eos, grid, observables)[rows, indices])
    return np.array(sides)


def select_examples(data: Dataset, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """VALUE_STARS + 2 PAIRS described stars for each row, and their weights.

    A Jacobian costs as much for two stars as for eight, so each serves the pairs of several rows.
    """
    rng, count = np.random.default_rng(int(data.draw[0])), len(data.draw)
    indices, weight = draw_stars(data, rng)
    observables = np.array([data.mass, data.radius, data.tidal_deformability])
    described = describe_stars(rebuild_eos(data), grid, observables)
    singles = np.take_along_axis(described, indices[..., None], axis=1)
    sources = slice(-(-count * PAIRS // VALUE_STARS))
    pairs = _describe_pairs(data.pressure[sources], grid, indices[sources], rng)
    stars = np.hstack([singles, *pairs.reshape(2, -1, PAIRS, pairs.shape[-1])[:, :count]])
    pair_weight = np.repeat(weight[sources], VALUE_STARS // PAIRS, axis=0)[:count]
    weights = np.hstack([np.tile(weight, VALUE_STARS), np.tile(pair_weight, 2 * PAIRS)])
    is_solved = np.isfinite(stars).all(axis=-1)
    return np.where(is_solved[..., None], stars, 0.0), weights * is_solved
