"""Adaptive importance sampling.

Rounds of draws shape a proposal. It is then frozen, and only its own draws are used, so that the
adaptation biases neither the samples nor ln Z.
"""

import math

import numpy as np

from eos_tov.progress import Progress
from eos_tov.sampling.diagnostics import (
    compute_kish_ess,
    compute_lineage_ess,
    estimate_pareto_k,
    normalize_weights,
    resample_systematically,
)
from eos_tov.sampling.mixture import Mixture, build_prior_mixture
from eos_tov.sampling.pool import Batch, DrawPool, draw_batch, get_clip_count
from eos_tov.sampling.samples import ESS_FRACTION, Draws, SamplerDiagnostics, check_r_hat
from eos_tov.sampling.target import Particles, Target

MAX_PARETO_K = 0.7
_MIN_EFFICIENCY = 0.015  # ESS per draw, below which SMC costs less
_MIN_WEIGHTED_ESS = 500  # however few samples are kept: fewer could not show a heavy tail


def explore_prior(target: Target, rng: np.random.Generator) -> DrawPool:
    """The first round is the largest, since it alone searches the whole prior for modes."""
    pool, clip_count = DrawPool(), get_clip_count(target.dimension)
    prior = build_prior_mixture(target.dimension)
    pool.add(draw_batch(target, prior, 20 * clip_count, clip_count, rng))
    return pool


def adapt_proposal(
    target: Target, pool: DrawPool, round_count: int, rng: np.random.Generator
) -> None:
    """Draw and refit, until the draws are enough to shape a proposal."""
    clip_count = get_clip_count(target.dimension)
    for _ in range(round_count):
        if pool.compute_ess() > 3 * clip_count:
            break
        pool.add(draw_batch(target, pool.fit_proposal(), 8 * clip_count, clip_count, rng))


def sample_importance(
    target: Target, proposal: Mixture, count: int, rng: np.random.Generator, progress: Progress
) -> tuple[Draws | None, Batch]:
    """`count` samples, or None if the weights are too uneven; and the draws that were made."""
    batches: list[Batch] = []
    log_weights, size = np.empty(0), max(count, 8 * get_clip_count(target.dimension))
    while True:
        batches.append(draw_batch(target, proposal, size, 1, rng))
        log_weights = np.append(log_weights, batches[-1].log_weights)
        draw_count, weights = sum(x.draw_count for x in batches), normalize_weights(log_weights)
        particles = Particles.concatenate([batch.particles for batch in batches])
        joined, weighted_ess = Batch(proposal, particles, draw_count), compute_kish_ess(weights)
        if weighted_ess < _MIN_EFFICIENCY * draw_count:
            return None, joined
        lineage = resample_systematically(weights, count, rng)
        ess = compute_lineage_ess(particles.select(lineage).monitored, lineage)
        done = min(weighted_ess / _MIN_WEIGHTED_ESS, ess / (ESS_FRACTION * count))
        progress("Importance sampling", int(100 * min(done, 1)), 100)
        if done >= 1:
            break
        missing = max(1.3 * count, _MIN_WEIGHTED_ESS) / weighted_ess - 1
        size = int(draw_count * min(max(missing, 0.15), 2))
    pareto_k = estimate_pareto_k(log_weights)
    if pareto_k > MAX_PARETO_K:
        return None, joined
    diagnostics = SamplerDiagnostics(
        converged=True,
        algorithm="importance",
        effective_sample_size=ess,
        log_evidence=float(np.logaddexp.reduce(log_weights) - math.log(draw_count)),
        log_evidence_error=math.sqrt(max(1 / weighted_ess - 1 / draw_count, 0)),
        pareto_k=pareto_k,
    )
    return check_r_hat(Draws(particles.select(lineage), diagnostics), lineage), joined
