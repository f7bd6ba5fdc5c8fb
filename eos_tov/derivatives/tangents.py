"""The derivatives of a prior's segment tables by its latent."""

import numpy as np

from eos_tov.derivatives.coordinates import compute_coordinates
from eos_tov.derivatives.grid_pressures import GridPressures
from eos_tov.derivatives.smooth import compute_smooth_tangents
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.spec import integrate_spec
from eos_tov.errors import require
from eos_tov.priors.base import BuiltinPrior, Prior
from eos_tov.priors.batch import build_batch
from eos_tov.priors.smooth import SmoothPrior

# A table is a smooth float64 function of the latent, so central differences err by about 1e-9.
_STEP = 1e-5
_MAX_ASYMMETRY = 0.01  # between the one-sided differences; more indicates a kink or a discontinuity


def _build_tables(prior: Prior, latent: np.ndarray) -> np.ndarray:
    """A built-in prior's cuts are skipped: they bound the EoSs, but do not change them."""
    if isinstance(prior, BuiltinPrior):
        return integrate_spec(prior.build_spec(prior.compute_parameters(latent))).tables
    return build_batch(prior, latent).tables


def compute_tangents(prior: Prior, latent: np.ndarray, eos: EquationOfState) -> np.ndarray:
    """(count, dimension, coordinates), where `eos` is the prior's batch at `latent`."""
    if type(prior) is SmoothPrior:
        return compute_smooth_tangents(prior, latent, eos)
    if isinstance(prior, GridPressures):
        return prior.compute_tangents(eos)
    return compute_difference_tangents(prior, latent, eos)


@np.errstate(all="ignore")
def compute_difference_tangents(
    prior: Prior, latent: np.ndarray, eos: EquationOfState
) -> np.ndarray:
    """Beside a discontinuity, such as a discrete choice, the other side alone is differenced."""
    count, dimension = latent.shape
    shifts = _STEP * np.array([1.0, -1.0])[:, None, None, None] * np.eye(dimension)
    tables = _build_tables(prior, (latent[:, None] + shifts).reshape(-1, dimension))
    # A list of EoSs is padded to its longest member, which may lie in another block.
    padding = max(eos.tables.shape[1] - tables.shape[1], 0)
    tables = np.pad(tables, [(0, 0), (0, padding), (0, 0)], mode="edge") if padding else tables
    require(
        tables.shape[1] == eos.tables.shape[1],
        "the prior's EoSs must all have the same number of segments to be differentiated, not "
        f"{tables.shape[1]} and {eos.tables.shape[1]}.",
    )
    center = compute_coordinates(eos.tables)[:, None]
    above, below = compute_coordinates(tables).reshape(2, count, dimension, -1)
    sides = np.array([above - center, center - below])
    sizes = np.nan_to_num(np.abs(sides / (np.abs(center) + 1e-3)).sum(axis=-1), nan=np.inf)
    is_smooth = np.abs(sizes[0] - sizes[1]) <= _MAX_ASYMMETRY * sizes.min(axis=0)
    one_sided = np.where((sizes[0] < sizes[1])[..., None], *sides)
    return np.where(is_smooth[..., None], 0.5 * (above - below), one_sided) / _STEP
