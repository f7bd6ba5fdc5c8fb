"""The EoS network: from a member's weights to its stars, and their derivatives by the emulator.

Its features are the basis functions of the prior's Gaussian process, and its output is the logit of
cs^2: its weights are the latent of the prior `smooth`. In that basis the prior's norm of the
weights is their plain sum of squares, and every output is stable and causal.
"""

import numpy as np

from eos_tov.derivatives.coordinates import PRESSURE, ROW_SIZE
from eos_tov.derivatives.smooth import compute_smooth_tangents
from eos_tov.eos.model import EquationOfState
from eos_tov.nn.prediction import Emulator
from eos_tov.priors.smooth import GRID, SmoothPrior
from eos_tov.solver.stars import solve_stars

# A straight line between two grid stars would be off by 10 m; between these, by 1 m.
CURVE_DENSITY = np.geomspace(GRID[0], GRID[-1], 3 * len(GRID) - 2)


def build_interpolation(density: np.ndarray) -> np.ndarray:
    """The matrix that takes values on the grid to `density`, linearly in ln n."""
    position = np.interp(np.log(density), np.log(GRID), np.arange(len(GRID)))
    return np.maximum(1 - np.abs(position[:, None] - np.arange(len(GRID))), 0, dtype=np.float32)


def solve_exact_stars(eos: EquationOfState, fields: int) -> np.ndarray:
    """(members, fields, points): M, R and ln Lambda at CURVE_DENSITY, or the first two.

    A star that cannot be solved has the mass zero, so that no source lies near it.
    """
    stars = solve_stars(eos, CURVE_DENSITY)
    columns = stars.mass, stars.radius, np.log(stars.tidal_deformability)
    return np.nan_to_num(np.stack(columns[:fields], axis=1))


def differentiate_network(
    prior: SmoothPrior, latent: np.ndarray, eos: EquationOfState, emulator: Emulator, fields: int
) -> np.ndarray:
    """(members, fields + 1, grid points, dimension): those fields on the grid, and then ln P."""
    tangents = compute_smooth_tangents(prior, latent, eos)[..., PRESSURE::ROW_SIZE]
    by_latent = tangents[..., -len(GRID) :].transpose(0, 2, 1).astype(np.float32)
    pressure = eos.pressure(GRID)
    slopes = [np.asarray(x) @ by_latent for x in emulator.gradients(pressure)[:fields]]
    if fields > 2:
        slopes[2] /= np.asarray(emulator.predict(pressure).tidal_deformability)[..., None]
    return np.nan_to_num(
        np.stack([*slopes, by_latent / pressure[..., None]], axis=1, dtype=np.float32)
    )
