"""What precise data constrain: the distances of an EoS's stellar sequence from reference stars.

Each is measured along the reference curve's normal, in the planes (ln M, ln R) and
(ln M, ln Lambda / 6). Unlike R at a fixed mass, it stays smooth through the maximum mass. ln Mmax,
and ln of the upper edge of each population, are features too.
"""

from dataclasses import dataclass, replace

import numpy as np

from eos_tov.blocks import serialize_user_code
from eos_tov.derivatives.jacobian import compute_jacobian
from eos_tov.eos.model import EquationOfState
from eos_tov.likelihood.mass_priors import MassPrior
from eos_tov.observations.mergers import compute_component_masses
from eos_tov.observations.model import Observations
from eos_tov.priors.base import Prior
from eos_tov.priors.batch import build_batch
from eos_tov.priors.smooth import SmoothPrior
from eos_tov.sampling.laplace import Linearization
from eos_tov.solver.nodes import compute_central_density
from eos_tov.solver.polyline import POINT_LOG_ETA
from eos_tov.solver.sequences import solve_sequences

_STAR_COUNT = 7  # with the heaviest star, one vector of the solver
_SCALES = np.array([1, 1, 1 / 6])[:, None, None]  # of ln M, ln R and ln Lambda
_MAX_SHIFT, _CONVERGED_SHIFT = 0.2, 0.02  # of a star's central ln eta, in one iteration
_PROBE_COUNT, _PROBE_ITERATIONS, _MIN_CONVERGED = 64, 4, 0.95
_SMOOTH_COST = 5
_PEAK_OFFSET = 0.1  # in ln eta, over which the curvature of ln M is measured


def _solve_stars(prior: Prior, latent: np.ndarray, log_eta: np.ndarray) -> tuple[np.ndarray, ...]:
    """The (3, count, stars) scaled logarithms, and their derivatives by ln eta and the latent."""
    eos = build_batch(prior, latent)
    density = compute_central_density(eos, log_eta)
    jacobian = compute_jacobian(prior, latent, density)
    values = np.array(jacobian.stars[1:4])
    # d ln eta / d ln n = cs^2 (1 + eta) / eta
    stretch = density / (eos.matter(density).sound_speed_squared * (1 + np.exp(-log_eta)))
    by_latent = np.array([jacobian.mass, jacobian.radius, jacobian.tidal_deformability])
    factor = _SCALES / values
    slopes = factor * stretch * np.array(jacobian.slopes[1:])
    return _SCALES * np.log(values), slopes, factor[..., None] * by_latent


@dataclass(frozen=True)
class CurveOffsets:
    """Its state is the central ln eta of the star nearest each reference star, and the heaviest."""

    prior: Prior
    masses: MassPrior
    state: np.ndarray  # of the reference
    points: np.ndarray  # (3, 1, stars), as are the tangents
    tangents: np.ndarray
    peak_curvature: float | None  # -d^2 ln M / d(ln eta)^2; None leaves Mmax out

    @property
    def dimension(self) -> int:
        return self.prior.dimension

    @property
    def relative_cost(self) -> int:
        """Other priors' tables are differenced along each coordinate."""
        return _SMOOTH_COST + (0 if type(self.prior) is SmoothPrior else self.dimension)

    def _project(
        self, points: np.ndarray, slopes: np.ndarray, by_latent: np.ndarray
    ) -> Linearization:
        """Sliding along its own sequence, each star meets the plane normal to the reference."""
        tangents, offsets = self.tangents, points - self.points
        along = tangents / np.sum(tangents * slopes, axis=0)
        shift = np.clip(-np.sum(along * offsets, axis=0), -_MAX_SHIFT, _MAX_SHIFT)
        drift = -np.einsum("fns,fnsd->nsd", along, by_latent)
        offsets, by_latent = offsets + slopes * shift, by_latent + slopes[..., None] * drift
        values = tangents[0] * offsets[1:] - tangents[1:] * offsets[0]
        rows = tangents[0, ..., None] * by_latent[1:] - tangents[1:, ..., None] * by_latent[0]
        return Linearization(np.hstack([*values]), np.hstack([*rows]), shift)

    @np.errstate(all="ignore")
    def linearize(self, latent: np.ndarray, state: np.ndarray) -> Linearization:
        own, mass_latent = np.hsplit(latent, [self.dimension])
        points, slopes, by_latent = stars = _solve_stars(self.prior, own, state)
        values, rows, shift = self._project(*(x[:, :, :-1] for x in stars))
        peak_shift = np.zeros(len(latent))
        if self.peak_curvature is not None:
            peak_shift = np.clip(slopes[0, :, -1] / self.peak_curvature, -_MAX_SHIFT, _MAX_SHIFT)
            log_max_mass = points[0, :, -1] + 0.5 * slopes[0, :, -1] * peak_shift
            edges = [np.ones(len(latent)), *self.masses.compute_edge_fractions(mass_latent)]
            values = np.column_stack([values, *(log_max_mass + np.log(x) for x in edges)])
            rows = np.hstack([rows, *[by_latent[0, :, -1:]] * len(edges)])
        return Linearization(values, rows, state + np.column_stack([shift, peak_shift]))


def _find_mass_range(observations: Observations) -> np.ndarray:
    pairs = (compute_component_masses(x.chirp_mass, x.mass_ratio) for x in observations.mergers)
    masses = [*(row.mass for row in observations.stars), *(x for pair in pairs for x in pair)]
    return np.array([min(masses, default=1.0), max(masses, default=2.0)])


def _anchor_offsets(
    prior: Prior, masses: MassPrior, latent: np.ndarray, low: float, high: float, peak: float
) -> CurveOffsets:
    state = np.append(np.linspace(low, high, _STAR_COUNT), peak)
    log_eta = np.append(state, peak - _PEAK_OFFSET)[None]
    points, slopes, _ = _solve_stars(prior, latent[:1, : prior.dimension], log_eta)
    curvature = float(slopes[0, 0, -1] - slopes[0, 0, -2]) / _PEAK_OFFSET
    tangents = slopes[..., :-2] / np.linalg.norm(slopes[..., :-2], axis=0)
    return CurveOffsets(prior, masses, state, points[..., :-2], tangents, curvature)


@np.errstate(all="ignore")
def build_curve_offsets(
    prior: Prior, masses: MassPrior, observations: Observations, latent: np.ndarray
) -> CurveOffsets | None:
    """The first row of `latent` is the reference, with stars from the lightest source on.

    They end at the heaviest source, or below the first star that the other rows cannot reach.
    """
    mass_range, latent = _find_mass_range(observations), latent[:_PROBE_COUNT]
    with serialize_user_code(prior):
        if not isinstance(prior.build_eos(latent[:1, : prior.dimension].copy()), EquationOfState):
            return None  # differencing EoSs that are built one by one would cost more than SMC
    reference = build_batch(prior, latent[:1, : prior.dimension])
    sequences = solve_sequences(reference, min_mass=min(0.9 * mass_range[0], 1.0))
    stars = np.fmin(np.append(mass_range, np.inf), sequences.max_mass[0])[None]
    positions = sequences.locate(np.maximum(stars, sequences.min_mass))[0]
    if np.isnan(positions).any():
        return None
    log_eta = sequences.polylines.points[POINT_LOG_ETA]
    low, high, peak = np.interp(positions, np.arange(len(log_eta)), log_eta)
    offsets = _anchor_offsets(prior, masses, latent, low, high, peak)
    state = np.tile(offsets.state, (len(latent), 1))
    for _ in range(_PROBE_ITERATIONS):
        before, state = state, offsets.linearize(latent, state).state
    shifts = abs(state - before)
    is_reached = np.mean(shifts[:, :-1] < _CONVERGED_SHIFT, axis=0) > _MIN_CONVERGED
    # At the peak, a shift changes the mass only in second order.
    has_peak = np.mean(shifts[:, -1] < 0.9 * _MAX_SHIFT) > 0.85
    if not (count := int(np.argmin([*is_reached, False]))):
        return None
    offsets = _anchor_offsets(prior, masses, latent, low, offsets.state[count - 1], peak)
    return offsets if has_peak else replace(offsets, peak_curvature=None)
