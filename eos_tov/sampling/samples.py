"""What a sampler returns."""

from typing import NamedTuple

import numpy as np

from eos_tov.sampling.diagnostics import R_HAT_GROUPS, compute_r_hat
from eos_tov.sampling.target import Particles

ESS_FRACTION = 5 / 6  # of the samples: the effective sample size that a sampler has to reach


class SamplerDiagnostics(NamedTuple):
    """`sampling` in a fit's summary. None marks what does not apply, or was not recorded."""

    converged: bool
    algorithm: str | None = None  # "importance" or "smc"
    failure: str | None = None  # why it has not converged
    effective_sample_size: float | None = None
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    r_hat: float | None = None
    r_hat_limit: float | None = None
    pareto_k: float | None = None
    correlation_left: float | None = None  # between the start and the end of the last MCMC run
    stages: int | None = None  # of tempering
    inverse_temperature: float | None = None  # that was reached
    likelihood_evaluations: int | None = None


class Draws(NamedTuple):
    """Equally weighted samples."""

    particles: Particles
    diagnostics: SamplerDiagnostics


def check_r_hat(draws: Draws, lineage: np.ndarray) -> Draws:
    """Add R-hat between independent groups of lineages, and fail a run that is over its limit."""
    particles, diagnostics = draws
    r_hat = compute_r_hat(np.hstack([particles.monitored, particles.latent]), lineage)
    limit = 1.01 + 4 * R_HAT_GROUPS / len(lineage)
    failure = diagnostics.failure
    if failure is None and not r_hat < limit:
        failure = f"R-hat is {r_hat:.3f}, and its limit {limit:.3f}"
    changes = {"r_hat": r_hat, "r_hat_limit": limit, "failure": failure}
    return Draws(particles, diagnostics._replace(converged=failure is None, **changes))  # type: ignore[arg-type]
