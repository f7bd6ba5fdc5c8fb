"""The one sampler: importance sampling, in flattened coordinates if need be, and else SMC."""

import numpy as np

from eos_tov.progress import Progress, ignore_progress
from eos_tov.sampling.coverage import (
    MAX_MISSED_FRACTION,
    estimate_missed_fraction,
    explore_dominant_draws,
)
from eos_tov.sampling.fitting import fit_gaussian, fit_mixture
from eos_tov.sampling.flattening import FeatureBuilder, adapt_flattened
from eos_tov.sampling.importance import adapt_proposal, explore_prior, sample_importance
from eos_tov.sampling.mixture import Mixture, combine_mixtures
from eos_tov.sampling.pool import Batch, DrawPool, build_proposal, draw_batch
from eos_tov.sampling.samples import Draws
from eos_tov.sampling.smc import sample_smc
from eos_tov.sampling.target import Target

_IMPORTANCE_ATTEMPTS = 3  # each has a proposal that is fitted to the draws of those before it
_MODE_CHECKS = 3
_EARLY_ROUNDS, _LATE_ROUNDS = 4, 7  # of adaptation
_STALLED_ESS = 15  # after the early rounds: below it, Gaussian proposals have stalled
_USABLE_ESS = 250  # after the late rounds: below it, flattening costs less than more draws
_CHECKED_DRAWS = 200
_ENSEMBLE_DRAWS = 1600
_EXPLORED_WEIGHT = 0.3  # of the neighborhoods of dominant draws, beside a fitted proposal's 1


class _Sampler:
    """The samplers of one target, which share a pool of draws."""

    def __init__(
        self,
        target: Target,
        pool: DrawPool,
        count: int,
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        self.target, self.pool, self.count, self.rng = target, pool, count, rng
        self.progress = progress
        self._explored: list[Mixture] = []
        self.has_run_importance = False

    def _update_proposal(self) -> Mixture:
        if neighborhood := explore_dominant_draws(self.target, self.pool, self.rng):
            self._explored.append(neighborhood)
        local = [(_EXPLORED_WEIGHT / len(self._explored), x) for x in self._explored]
        return combine_mixtures([(1, self.pool.fit_proposal()), *local])

    def run_importance(self) -> Draws | None:
        self.has_run_importance = True
        for _ in range(_IMPORTANCE_ATTEMPTS):
            proposal = self._update_proposal()
            draws, attempt = sample_importance(
                self.target, proposal, self.count, self.rng, self.progress
            )
            self.pool.add(attempt)
            if draws and draws.diagnostics.converged:
                missed = estimate_missed_fraction(self.pool.get_weighted_draws(), draws, proposal)
                if missed < MAX_MISSED_FRACTION:
                    return draws
        return None

    def run_smc(self, max_steps: int) -> Draws:
        target, rng = self.target, self.rng
        draws = sample_smc(
            target, self._update_proposal(), self.count, max_steps, rng, self.progress
        )
        if not draws.diagnostics.converged:
            return draws
        fitted = _cover_samples(draws)
        # One draw far out in a tail looks like a mode, until its neighborhood is sampled too.
        for check in range(_MODE_CHECKS + 1):
            if check:
                explore_dominant_draws(target, self.pool, rng)
            missed = estimate_missed_fraction(self.pool.get_weighted_draws(), draws, fitted)
            if missed < MAX_MISSED_FRACTION:
                return draws
        failure = f"the samples miss a mode with about {missed:.0%} of the posterior"
        return draws._replace(
            diagnostics=draws.diagnostics._replace(converged=False, failure=failure)
        )


def _cover_samples(draws: Draws) -> Mixture:
    return build_proposal(fit_mixture(draws.particles, np.ones(len(draws.particles.latent))))


def _sample_flattened(
    plain: _Sampler, build_features: FeatureBuilder, max_steps: int
) -> Draws | None:
    """None if that is no help, or if it misses a mode that the plain draws show."""
    rng, progress = plain.rng, plain.progress
    if not (adapted := adapt_flattened(plain.target, plain.pool, build_features, rng, progress)):
        return None
    flattened, pool = adapted
    sampler = _Sampler(flattened.build_target(), pool, plain.count, rng, progress)
    adapt_proposal(sampler.target, pool, _EARLY_ROUNDS, rng)
    max_steps = max(max_steps // flattened.mapping.features.relative_cost, 1)
    draws = sampler.run_importance() or sampler.run_smc(max_steps)
    if not draws.diagnostics.converged:
        return None
    particles, log_weights = plain.pool.get_weighted_draws()
    rows = np.argsort(-log_weights)[:_CHECKED_DRAWS]
    earlier = flattened.flatten(particles.select(rows)), log_weights[rows]
    if estimate_missed_fraction(earlier, draws, _cover_samples(draws)) >= MAX_MISSED_FRACTION:
        return None
    return draws._replace(particles=flattened.restore(draws.particles))


def _draw_near_ensemble(target: Target, points: np.ndarray, rng: np.random.Generator) -> Batch:
    # An ensemble says nothing of the coordinates that follow the EoS's.
    rest = rng.standard_normal((len(points), target.dimension - points.shape[1]))
    fitted = fit_gaussian(np.hstack([points, rest]), np.ones(len(points)), len(points))
    return draw_batch(
        target, build_proposal(Mixture(np.ones(1), [fitted])), _ENSEMBLE_DRAWS, 1, rng
    )


def sample_posterior(
    target: Target,
    count: int,
    rng: np.random.Generator,
    *,
    max_steps: int,
    ensemble: np.ndarray | None = None,
    build_features: FeatureBuilder | None = None,
    progress: Progress = ignore_progress,
) -> Draws:
    """`count` equally weighted samples. `ensemble` holds points that are near the posterior."""
    progress("Adapting the proposal", 0, 0)
    plain, draws = _Sampler(target, explore_prior(target, rng), count, rng, progress), None
    # An optimizer can miss a mode, so the first rounds never see the ensemble.
    adapt_proposal(target, plain.pool, _EARLY_ROUNDS, rng)
    has_stalled = plain.pool.compute_ess() < _STALLED_ESS
    if ensemble is not None:
        plain.pool.add(_draw_near_ensemble(target, ensemble, rng))
    if not has_stalled:
        adapt_proposal(target, plain.pool, _LATE_ROUNDS, rng)
        draws = plain.run_importance() if plain.pool.compute_ess() >= _USABLE_ESS else None
    if draws is None and build_features:
        draws = _sample_flattened(plain, build_features, max_steps)
    if draws is None and not plain.has_run_importance:
        adapt_proposal(target, plain.pool, _LATE_ROUNDS if has_stalled else 0, rng)
        draws = plain.run_importance()
    particles, diagnostics = draws or plain.run_smc(max_steps)
    return Draws(particles, diagnostics._replace(likelihood_evaluations=target.evaluation_count))
