"""Sequential Monte Carlo (Del Moral, Doucet & Jasra 2006), from a proposal to the posterior.

Adaptive tempering keeps an ESS fraction of 0.5 per stage. The particles that descend from one
initial draw form a lineage, and the lineages give the error of ln Z and the ESS.
"""

import math

import numpy as np

from eos_tov.progress import Progress
from eos_tov.sampling.diagnostics import (
    compute_kish_ess,
    compute_lineage_ess,
    normalize_weights,
    resample_systematically,
)
from eos_tov.sampling.mcmc import MOVES_PER_FIT, Chains, compute_autocorrelation
from eos_tov.sampling.mixture import Mixture
from eos_tov.sampling.pool import draw_batch
from eos_tov.sampling.samples import ESS_FRACTION, Draws, SamplerDiagnostics, check_r_hat
from eos_tov.sampling.target import Target

_STAGE_ESS_FRACTION = 0.5
_STAGE_AUTOCORRELATION, _FINAL_AUTOCORRELATION = 0.4, 0.1
_MAX_STAGES = 60
_STAGE_BUDGET = 0.03  # of `max_steps`, for each stage but the last
_MAX_EVIDENCE_ERROR = 0.5


def _choose_increment(log_ratio: np.ndarray, remaining: float) -> float:
    """Of the inverse temperature, by bisection in its logarithm."""

    def is_acceptable(increment: float) -> bool:
        ess = compute_kish_ess(normalize_weights(increment * log_ratio))
        return ess >= _STAGE_ESS_FRACTION * len(log_ratio)

    if is_acceptable(remaining):
        return remaining
    low, high = 1e-18, remaining
    for _ in range(30):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if is_acceptable(middle) else (low, middle)
    return low


def _run_stage(chains: Chains, beta: float, max_steps: float) -> None:
    start = chains.particles
    for _ in range(math.ceil(max_steps / MOVES_PER_FIT)):
        chains.advance(beta)
        if compute_autocorrelation(start, chains.particles) <= _STAGE_AUTOCORRELATION:
            return


def _run_until_converged(
    chains: Chains, max_steps: int, progress: Progress
) -> tuple[float, float, str | None]:
    """The ESS fraction, the autocorrelation that is left, and the cause of a failure."""
    start, lineage, count = chains.particles, chains.lineage, len(chains.lineage)
    excess = count / compute_lineage_ess(start.monitored, lineage) - 1
    # The error of the starting population survives in proportion to the autocorrelation.
    limit = min(_FINAL_AUTOCORRELATION, math.sqrt((1 / ESS_FRACTION - 1) / max(excess, 1)))
    for steps in range(MOVES_PER_FIT, max_steps + MOVES_PER_FIT, MOVES_PER_FIT):
        chains.advance(1.0)
        left = compute_autocorrelation(start, chains.particles)
        done = math.log(max(left, limit)) / math.log(limit)
        progress("MCMC", int(100 * done), 100)
        # Autocorrelations fall no faster than exponentially, so a run that is too slow stops early.
        if left <= limit or (steps > 0.1 * max_steps and done < 0.7 * steps / max_steps):
            break
    failure = (
        f"MCMC did not converge in {steps} steps: the autocorrelation is {left:.2f}, and its "
        f"limit {limit:.2f}"
    )
    return 1 / (1 + excess * left**2), left, None if left <= limit else failure


def sample_smc(
    target: Target,
    base: Mixture,
    count: int,
    max_steps: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Draws:
    size = max(count, 1000, 30 * target.dimension)  # fewer could not shape the MCMC moves
    batch = draw_batch(target, base, size, size // 2, rng)
    chains, remaining, stages = Chains(target, base, batch.particles, rng), 1.0, 0
    log_evidence = math.log(len(chains.lineage) / batch.draw_count)
    while remaining > 0 and stages < _MAX_STAGES:
        increment = _choose_increment(chains.log_ratio, remaining)
        log_weights = increment * chains.log_ratio
        log_evidence += np.logaddexp.reduce(log_weights) - math.log(len(log_weights))
        parents = resample_systematically(normalize_weights(log_weights), size, rng)
        chains.resample(parents)
        remaining, stages = remaining - increment, stages + 1
        progress("Tempering", int(100 * math.sqrt(1 - remaining)), 100)
        if remaining > 0:
            _run_stage(chains, 1 - remaining, _STAGE_BUDGET * max_steps)

    concentration = min(1 / compute_kish_ess(np.bincount(chains.lineage)), 0.99)
    error = math.sqrt(max(concentration - 1 / batch.draw_count, 0) / (1 - concentration))
    failure: str | None
    if remaining > 0:
        fraction, left = 1 / count, 1.0
        failure = f"tempering stopped at an inverse temperature of {1 - remaining:.2g}"
    else:
        fraction, left, failure = _run_until_converged(chains, max_steps, progress)
    if failure is None and error > _MAX_EVIDENCE_ERROR:
        failure = f"the error of ln Z is {error:.2f}, and its limit {_MAX_EVIDENCE_ERROR}"
    diagnostics = SamplerDiagnostics(
        converged=failure is None,
        algorithm="smc",
        failure=failure,
        effective_sample_size=count / (1 + (1 / fraction - 1) * count / size),
        log_evidence=float(log_evidence),
        log_evidence_error=error,
        correlation_left=left,
        stages=stages,
        inverse_temperature=1 - remaining,
    )
    kept = slice(count)  # resampling has shuffled the particles
    return check_r_hat(Draws(chains.particles.select(kept), diagnostics), chains.lineage[kept])
