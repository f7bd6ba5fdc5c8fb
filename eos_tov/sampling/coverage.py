"""Modes that a proposal misses: their detection among earlier draws, and their exploration.

A narrow mode may be hit by only one or two draws from the prior, which clipping then hides.
"""

import math

import numpy as np

from eos_tov.sampling.diagnostics import compute_kish_ess, normalize_weights
from eos_tov.sampling.fitting import fit_gaussian
from eos_tov.sampling.mixture import Mixture
from eos_tov.sampling.pool import (
    DrawPool,
    build_proposal,
    compute_log_ratio,
    draw_batch,
    get_clip_count,
)
from eos_tov.sampling.samples import Draws
from eos_tov.sampling.target import Particles, Target

MAX_MISSED_FRACTION = 0.02
_OUTLIER_FACTOR = 3.0  # on the largest importance weight of any sample
_DEFICIT_SIGMAS = 4.0
_MAX_ROUNDS = 5


def estimate_missed_fraction(
    earlier: tuple[Particles, np.ndarray], draws: Draws, proposal: Mixture
) -> float:
    """Of the posterior, from `earlier` draws, with ln weights, that lie where the samples do not.

    `proposal` covers the samples. Such draws have far larger weights under it than any sample.
    """
    particles, log_weights = earlier
    threshold = compute_log_ratio(draws.particles, proposal).max() + math.log(_OUTLIER_FACTOR)
    is_missed = compute_log_ratio(particles, proposal) > threshold
    log_evidence, error = (
        x or 0.0 for x in (draws.diagnostics.log_evidence, draws.diagnostics.log_evidence_error)
    )
    log_missed = np.logaddexp.reduce(log_weights[is_missed], initial=-np.inf)
    missed = math.exp(log_missed - np.logaddexp(log_missed, log_evidence))
    # A mode that the samples reach too rarely shows as a deficit in their evidence.
    deficit = np.logaddexp.reduce(log_weights) - log_evidence
    pooled_error = compute_kish_ess(normalize_weights(log_weights)) ** -0.5
    is_significant = deficit > _DEFICIT_SIGMAS * math.hypot(error, pooled_error)
    return max(missed, -math.expm1(-deficit)) if is_significant else missed


def explore_dominant_draws(
    target: Target, pool: DrawPool, rng: np.random.Generator
) -> Mixture | None:
    """While one draw has much of the weight, add draws from the neighborhood of its features.

    Gives the last such proposal, if there was one.
    """
    size, proposal = get_clip_count(target.dimension), None
    for _ in range(_MAX_ROUNDS):
        particles, log_weights = pool.get_weighted_draws()
        weights = normalize_weights(log_weights)
        if weights.max() < MAX_MISSED_FRACTION:
            break
        offsets = particles.features - particles.features[weights.argmax()]
        distances = np.square(offsets / (particles.features.std(axis=0) + 1e-300)).sum(axis=1)
        neighbors = particles.latent[np.argsort(distances, kind="stable")[:size]]
        fitted = fit_gaussian(neighbors, np.ones(len(neighbors)), len(neighbors))
        proposal = build_proposal(Mixture(np.ones(1), [fitted]))
        pool.add(draw_batch(target, proposal, 8 * size, 1, rng))
    return proposal
