"""What a comparison knows of one model.

The evidence splits exactly as ln Z = sum over terms of <ln L_term> - KL, where <> is the posterior
mean and KL the Kullback-Leibler divergence of the posterior from the prior. A term's contribution
is its <ln L>, and -KL is the Occam penalty.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from eos_tov.digits import format_with_error
from eos_tov.results.intervals import Interval
from eos_tov.results.result import FitResult


class Estimate(NamedTuple):
    value: float
    error: float  # of Monte Carlo, one sigma


class Ranking(NamedTuple):
    """The tables of a prior, from the highest likelihood down. The fields are columns."""

    name: list[str]
    log_likelihood: np.ndarray
    weight: np.ndarray
    radius_1p4_km: np.ndarray
    max_mass_msun: np.ndarray

    def __repr__(self) -> str:
        return f"<Ranking of {len(self.name)} tables, led by {self.name[0]}>"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ModelEvidence:
    """None, or an empty field, marks what the model's `status` does not support."""

    name: str
    kind: str  # "prior", "tables" or "eos"
    status: str  # "ok", "no_fit", "low_ess", "excluded" or "not_converged"
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    effective_sample_size: float | None = None
    figures: Mapping[str, Interval | None] = field(default_factory=dict)  # by Quantity.key
    monte_carlo_errors: Mapping[str, Interval | None] = field(default_factory=dict)
    contributions: Mapping[str, Estimate] = field(default_factory=dict)  # by term
    occam_penalty: Estimate | None = None
    residuals: Mapping[str, float] = field(default_factory=dict)  # by source, in sigmas
    constraints: Mapping[str, Any] | None = None  # as in the summary of a fit
    probabilities: Mapping[str, Any] = field(default_factory=dict)  # the same
    prior_options: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()
    ranking: Ranking | None = None
    result: FitResult | None = None

    def __repr__(self) -> str:
        log_evidence = format_with_error(self.log_evidence, self.log_evidence_error)
        return f"<ModelEvidence of {self.name} ({self.kind}), {self.status}: ln Z = {log_evidence}>"


def split_evidence(
    log_evidence: Estimate, log_likelihood: Mapping[str, np.ndarray], ess: float
) -> tuple[dict[str, Estimate], Estimate]:
    """The contributions and the Occam penalty, from ln L of equally weighted samples by term."""

    def estimate_mean(values: np.ndarray) -> Estimate:
        return Estimate(float(values.mean()), float(values.std() / math.sqrt(ess)))

    total = estimate_mean(np.sum(list(log_likelihood.values()), axis=0))
    penalty = Estimate(
        log_evidence.value - total.value, math.hypot(log_evidence.error, total.error)
    )
    return {name: estimate_mean(values) for name, values in log_likelihood.items()}, penalty
