"""Draws from proposals, and the pool of all of them that shapes the next proposal."""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.errors import EosTovError
from eos_tov.sampling.diagnostics import compute_kish_ess, normalize_weights
from eos_tov.sampling.fitting import fit_mixture
from eos_tov.sampling.mixture import Mixture, build_prior_mixture, combine_mixtures
from eos_tov.sampling.target import Particles, Target, compute_log_prior

_MAX_REPEATS = 100  # of a batch, where most draws have zero likelihood
# The weight and the widening of each part of a proposal. The prior has the remainder.
_PROPOSAL_PARTS = ((0.7, 1.1), (0.22, 1.8))


class Batch(NamedTuple):
    """The draws from one proposal whose likelihood is not zero."""

    proposal: Mixture
    particles: Particles
    draw_count: int

    @property
    def log_weights(self) -> np.ndarray:
        return compute_log_ratio(self.particles, self.proposal)


def compute_log_ratio(particles: Particles, proposal: Mixture) -> np.ndarray:
    """ln(prior x likelihood / proposal)."""
    log_posterior = compute_log_prior(particles.latent) + particles.log_likelihood
    return log_posterior - proposal.compute_log_density(particles.latent)


def build_proposal(fitted: Mixture) -> Mixture:
    """A wider copy gives it heavier tails. The prior bounds the weights, and finds missed modes."""
    parts = [(weight, fitted.widen(factor)) for weight, factor in _PROPOSAL_PARTS]
    prior = build_prior_mixture(len(fitted.components[0].mean))
    return combine_mixtures([*parts, (1 - sum(weight for weight, _ in parts), prior)])


def draw_batch(
    target: Target, proposal: Mixture, count: int, min_kept: int, rng: np.random.Generator
) -> Batch:
    """Draw `count` points at a time, until `min_kept` of them have a non-zero likelihood."""
    parts: list[Particles] = []
    while not parts or sum(len(part.latent) for part in parts) < min_kept:
        if len(parts) == _MAX_REPEATS:
            raise EosTovError(
                f"only {sum(len(part.latent) for part in parts)} of {len(parts) * count:,} draws "
                "from the prior are valid and have a non-zero likelihood. Narrow the prior, or "
                "let the terms fall off smoothly in place of a hard cut."
            )
        particles = target.evaluate(proposal.draw(count, rng))
        parts.append(particles.select(particles.log_likelihood > -np.inf))
    return Batch(proposal, Particles.concatenate(parts), len(parts) * count)


def get_clip_count(dimension: int) -> int:
    return max(200, 6 * dimension)


def clip_weights(log_weights: np.ndarray, clip_count: int) -> np.ndarray:
    """Clip as few weights as give an ESS of 1.5 x `clip_count`, and at most that many."""
    descending = -np.sort(-log_weights)[:clip_count]
    for index in np.geomspace(1, len(descending), 20).astype(int):
        weights = normalize_weights(np.minimum(log_weights, descending[index - 1]))
        if compute_kish_ess(weights) >= 1.5 * clip_count:
            break
    return weights


class DrawPool:
    """Its weights follow the balance heuristic: each draw counts as one from all the proposals."""

    def __init__(self) -> None:
        self._batches: list[Batch] = []
        self._log_densities: list[np.ndarray] = []  # of each batch: ln sum of count x proposal

    def add(self, batch: Batch) -> None:
        def compute_term(source: Batch, particles: Particles) -> np.ndarray:
            return math.log(source.draw_count) + source.proposal.compute_log_density(
                particles.latent
            )

        for earlier, log_density in zip(self._batches, self._log_densities, strict=True):
            np.logaddexp(log_density, compute_term(batch, earlier.particles), out=log_density)
        self._batches.append(batch)
        terms = [compute_term(source, batch.particles) for source in self._batches]
        self._log_densities.append(np.logaddexp.reduce(terms, axis=0))

    def get_weighted_draws(self) -> tuple[Particles, np.ndarray]:
        """With the logarithms of weights whose sum estimates the evidence."""
        particles = Particles.concatenate([batch.particles for batch in self._batches])
        log_posterior = compute_log_prior(particles.latent) + particles.log_likelihood
        return particles, log_posterior - np.concatenate(self._log_densities)

    def compute_ess(self) -> float:
        return compute_kish_ess(normalize_weights(self.get_weighted_draws()[1]))

    def fit_proposal(self) -> Mixture:
        """The largest weights are clipped to one value (Koblents & Miguez 2015), which tempers."""
        particles, log_weights = self.get_weighted_draws()
        weights = clip_weights(log_weights, get_clip_count(particles.latent.shape[1]))
        return build_proposal(fit_mixture(particles, weights))
