"""The prior `smooth`: a Gaussian process in the logit of the squared sound speed.

An EoS is a vector of independent unit Gaussians, the latent. Its first entry sets the pressure at
saturation, and the rest set cs^2 in the intervals of GRID.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from eos_tov.defaults import GRID_POINTS, GRID_TOP
from eos_tov.eos.sound_speed import build_sound_speed_segments
from eos_tov.eos.spec import SegmentSpec
from eos_tov.priors.base import Parameters
from eos_tov.priors.joined import JoinedCrustPrior
from eos_tov.priors.variates import Variates, compute_normal_cdf, map_to_log_uniform
from eos_tov.units import SATURATION_DENSITY

RELATIVE_GRID = np.geomspace(1.0, GRID_TOP, GRID_POINTS)
GRID = SATURATION_DENSITY * RELATIVE_GRID
LATENT_SIZE = len(GRID)

# The process is in x = ln(n / n_sat). Its mean rises from nuclear matter's cs^2 and levels off.
_MEAN_KNOTS = ((0.0, math.log(4.0)), (-2.4, 0.2))
# (correlation length in x, standard deviation) of each squared-exponential term
_KERNELS = ((1.5, 0.7), (0.5, 0.9), (0.15, 0.6))
_WHITE_NOISE = 0.05

_X = 0.5 * np.log(GRID[1:] * GRID[:-1] / SATURATION_DENSITY**2)
LOGIT_MEAN = np.interp(_X, *_MEAN_KNOTS)


@cache
def compute_logit_basis() -> np.ndarray:
    """(latent - 1, intervals): the transposed Cholesky factor of the covariance."""
    distance = _X[:, None] - _X
    covariance = sum(sd**2 * np.exp(-0.5 * (distance / length) ** 2) for length, sd in _KERNELS)
    return np.linalg.cholesky(covariance + _WHITE_NOISE**2 * np.eye(len(_X))).T


def compute_smooth_parameters(
    latent: np.ndarray, pressure_bounds: tuple[float, float], amplitude: float | np.ndarray = 1.0
) -> Parameters:
    """`amplitude` scales the Gaussian process. A shorter latent gives the first intervals."""
    count = latent.shape[1] - 1
    basis = compute_logit_basis()[:count, :count]
    # einsum, unlike a matmul, sums in an order that no thread count changes.
    process = np.einsum("...i,ij->...j", (amplitude * latent)[..., 1:], basis)
    return {
        "saturation_pressure": map_to_log_uniform(
            compute_normal_cdf(latent[:, 0]), pressure_bounds
        ),
        "sound_speed_squared": 0.5 + 0.5 * np.tanh(0.5 * (LOGIT_MEAN[:count] + process)),
    }


def build_smooth_segments(parameters: Parameters, saturation_density: float) -> list[SegmentSpec]:
    cs2 = parameters["sound_speed_squared"]
    return build_sound_speed_segments(saturation_density * RELATIVE_GRID[: cs2.shape[1] + 1], cs2)


@dataclass(frozen=True, kw_only=True)
class SmoothPrior(JoinedCrustPrior):
    name = "smooth"

    def draw_core_parameters(self, variates: Variates) -> Parameters:
        latent = variates.draw_normal(LATENT_SIZE)
        return compute_smooth_parameters(latent, self.saturation_pressure)

    def build_core_segments(self, parameters: Parameters) -> list[SegmentSpec]:
        return build_smooth_segments(parameters, self.saturation_density)
