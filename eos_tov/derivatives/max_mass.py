"""The derivatives of the maximum mass."""

import numpy as np

from eos_tov.derivatives.coordinates import (
    EXPONENT,
    LOG_POTENTIAL,
    LOG_RHO,
    ROW_SIZE,
    SIGMA,
    TOP_ETA,
)
from eos_tov.derivatives.kernel import StarDerivatives
from eos_tov.derivatives.tangents import compute_tangents
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import DENSITY, Segment, compute_sigma
from eos_tov.priors.base import Prior
from eos_tov.solver.sequences import StellarSequences

_EDGE_MARGIN = 1e-6  # relative: a center this near to the top of a segment moves with it
# Times the interpolated density of the heaviest star, which can be off by a percent.
BRACKET = np.array([0.997, 1.0, 1.003])
_MAX_EXTRAPOLATION = 4.0  # in widths of that bracket


def _differentiate_limit(
    eos: EquationOfState, density: np.ndarray, is_edge: np.ndarray, tangents: np.ndarray
) -> np.ndarray:
    """d ln n / d latent of the top of a segment, or else of the point where cs is at its limit."""
    members = np.arange(len(eos))
    row = np.argmax(eos.tables[..., DENSITY] >= density[:, None] * (1 - _EDGE_MARGIN), axis=1)
    top = Segment(*eos.tables[members, row].T[..., None])
    log_rho, top_sigma, exponent, top_eta = (
        tangents[members, :, ROW_SIZE * row + field]
        for field in (LOG_RHO, SIGMA, EXPONENT, TOP_ETA)
    )
    # At the limit, sigma = cs^2 (1 + eta_top + x) and g ln(n/n_top) = ln(sigma/sigma_top).
    g, cs2 = top.exponent, eos.max_sound_speed**2
    x = (compute_sigma(top, top.eta) - cs2 * (1 + top.eta)) / (cs2 - g)
    eta = (top_sigma + x * exponent - g * top_eta) / (cs2 - g)
    log_sigma_ratio = eta / (1 + top.eta + x) - top_sigma / compute_sigma(top, top.eta)
    log_ratio = (log_sigma_ratio - np.log(density[:, None] / top.density) * exponent) / g
    return log_rho - tangents[..., LOG_POTENTIAL] + np.where(is_edge[:, None], 0.0, log_ratio)


def differentiate_max_mass(
    prior: Prior, latent: np.ndarray, sequences: StellarSequences, stars: StarDerivatives
) -> np.ndarray:
    """(count, dimension), where the last of `stars` are those of BRACKET.

    At a smooth maximum the shift of the center has no effect. It has one where a jump, the causal
    limit or the end of the EoS truncates a rising branch.
    """
    eos, density = sequences.eos, sequences.max_mass_density
    by_latent, slopes = stars.by_latent[0, :, -3:], stars.by_density[0, :, -3:]
    members, middle, slope = np.arange(len(eos)), by_latent[:, 1], slopes[:, 1]
    side = np.where(slope > 0, 2, 0)
    side = np.where(slopes[members, side] == 0, 2 - side, side)  # not a star within a jump
    fraction = (slope / (slope - slopes[members, side]))[:, None]  # of the way to a zero slope
    interpolated = middle + fraction * (by_latent[members, side] - middle)
    gradient = np.where(np.abs(fraction) <= _MAX_EXTRAPOLATION, interpolated, middle)
    is_edge = (np.abs(eos.tables[..., DENSITY] / density[:, None] - 1) < _EDGE_MARGIN).any(axis=1)
    if len(rows := np.flatnonzero(is_edge | sequences.max_mass_is_causal_limit)):
        tangents = compute_tangents(prior, latent[rows], eos[rows])
        shift = _differentiate_limit(eos[rows], density[rows], is_edge[rows], tangents)
        gradient[rows] = middle[rows] + (slope * density)[rows, None] * shift
    return gradient
