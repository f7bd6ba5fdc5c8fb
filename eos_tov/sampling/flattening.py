"""Adaptation to a thin, curved posterior, in the coordinates of a Laplace map."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eos_tov.progress import Progress
from eos_tov.sampling.diagnostics import compute_kish_ess, normalize_weights
from eos_tov.sampling.fitting import fit_mixture
from eos_tov.sampling.laplace import Features, LaplaceMap, fit_laplace_map
from eos_tov.sampling.pool import (
    DrawPool,
    build_proposal,
    clip_weights,
    draw_batch,
    get_clip_count,
)
from eos_tov.sampling.target import Evaluation, Particles, Target, compute_log_prior

# From points of the latent, the likeliest first.
type FeatureBuilder = Callable[[np.ndarray], Features | None]

_MAX_ROUNDS, _MAX_STALLED_ROUNDS = 30, 4
_MIN_ITERATIONS, _MAX_ITERATIONS = 2, 6  # of Gauss-Newton
_CONVERGED_ESS = 40  # of a round, from which the map is kept


class FlattenedTarget(NamedTuple):
    """A posterior in other coordinates. It has the same evidence, under their unit Gaussians."""

    mapping: LaplaceMap
    original: Target

    def _evaluate(self, coordinates: np.ndarray) -> Evaluation:
        latent, log_determinant = self.mapping.apply(coordinates)
        particles = self.original.evaluate(latent)
        log_likelihood = particles.log_likelihood + _compute_log_factor(
            latent, coordinates, log_determinant
        )
        return Evaluation(log_likelihood, particles.features, np.ones(len(latent), bool))

    def build_target(self) -> Target:
        return Target(self._evaluate, self.original.dimension)

    def flatten(self, particles: Particles) -> Particles:
        coordinates, log_determinant = self.mapping.invert(particles.latent)
        factor = _compute_log_factor(particles.latent, coordinates, log_determinant)
        return Particles(coordinates, particles.log_likelihood + factor, particles.features)

    def restore(self, particles: Particles) -> Particles:
        _, first, copies = np.unique(particles.latent[:, 0], return_index=True, return_inverse=True)
        latent, log_determinant = (x[copies] for x in self.mapping.apply(particles.latent[first]))
        factor = _compute_log_factor(latent, particles.latent, log_determinant)
        return Particles(latent, particles.log_likelihood - factor, particles.features)


def _compute_log_factor(
    latent: np.ndarray, coordinates: np.ndarray, log_determinant: np.ndarray
) -> np.ndarray:
    return compute_log_prior(latent) - compute_log_prior(coordinates) + log_determinant


def _select_largest_weights(
    log_weights: np.ndarray, clip_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The indices and the clipped weights of the draws that hold nearly all of those weights."""
    rows = np.argsort(-log_weights, kind="stable")[: 2 * clip_count]
    weights = clip_weights(log_weights[rows], clip_count)
    return rows[weights > 0.01 * weights[0]], weights[weights > 0.01 * weights[0]]


def adapt_flattened(
    target: Target,
    pool: DrawPool,
    build_features: FeatureBuilder,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[FlattenedTarget, DrawPool] | None:
    """Refit the map to each round's best draws, from those of `pool` on, until it has converged.

    Gives it with the last round's draws; or None if nothing is thin, or the rounds stall.
    """
    clip_count, (particles, log_weights) = (
        get_clip_count(target.dimension),
        pool.get_weighted_draws(),
    )
    rows, weights = _select_largest_weights(log_weights, clip_count)
    points, best, stalled_count = particles.select(rows), -np.inf, 0
    iterations = _MIN_ITERATIONS
    for _ in range(_MAX_ROUNDS):
        features = build_features(points.latent[np.argsort(-points.log_likelihood)])
        if not (
            mapping := features and fit_laplace_map(features, points.latent, weights, iterations)
        ):
            return None
        progress("Flattening the posterior", 0, 0)
        flattened = FlattenedTarget(mapping, target)
        proposal = build_proposal(fit_mixture(flattened.flatten(points), weights))
        batch = draw_batch(flattened.build_target(), proposal, 8 * clip_count, clip_count, rng)
        rows, clipped = _select_largest_weights(log_weights := batch.log_weights, clip_count)
        ess = compute_kish_ess(normalize_weights(log_weights))
        # The weight of the clip_count-th draw rises for as long as the adaptation gains.
        level = log_weights[rows[clip_count - 1]]
        stalled_count = 0 if level > best + 0.3 else stalled_count + 1
        if ess >= _CONVERGED_ESS or (stalled_count == _MAX_STALLED_ROUNDS and ess >= 5):
            (converged := DrawPool()).add(batch)
            return flattened, converged
        if stalled_count == _MAX_STALLED_ROUNDS:
            return None
        if level > best - 1:  # a poor map must not undo earlier rounds
            points, weights = flattened.restore(batch.particles.select(rows)), clipped
        else:
            iterations = min(iterations + 2, _MAX_ITERATIONS)
        best = max(best, level)
    return None
