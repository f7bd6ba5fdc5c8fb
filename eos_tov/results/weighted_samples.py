"""Samples that serve every leave-one-out posterior, and the estimates that their weights give."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from eos_tov.blocks import run_in_blocks
from eos_tov.eos.model import EquationOfState
from eos_tov.likelihood.registry import build_source_terms
from eos_tov.methods.base import Problem
from eos_tov.methods.source_mixture import sum_other_columns
from eos_tov.observations.mergers import Merger
from eos_tov.observations.model import Observation
from eos_tov.priors.base import Parameters
from eos_tov.results.definitions import QUANTITIES
from eos_tov.results.leave_one_out import LeaveOneOut
from eos_tov.results.tension import SourceTails, compute_predictive_p_value, compute_source_tails
from eos_tov.sampling.diagnostics import normalize_weights


class EvaluatedSamples(NamedTuple):
    """The last axis of each array runs over the samples."""

    log_likelihood: np.ndarray
    quantities: np.ndarray  # a row for each of QUANTITIES
    log_without: np.ndarray  # a row for each source: ln L of all the other terms
    mass_p_value: np.ndarray  # a row for each source, as in SourceTails; so is the next
    signed_tail: np.ndarray

    def select_sources(self, sources: Sequence[int]) -> "EvaluatedSamples":
        return EvaluatedSamples(self[0], self[1], *(x[sources] for x in self[2:]))


class SamplePool(NamedTuple):
    samples: EvaluatedSamples
    log_density: np.ndarray  # ln of their number density over the prior's density
    inefficiency: np.ndarray  # how many samples of its set make an independent one
    # How log_density moves with one sigma in the ratio of the sets' evidences.
    log_density_error: np.ndarray

    def compute_weights(self, log_likelihood: np.ndarray) -> tuple[np.ndarray, float]:
        """Normalized weights for the posterior under this likelihood, and its ln Z."""
        # At a hard bound, a sample may have a zero density when it is solved again.
        log_weights = log_likelihood - np.where(
            self.log_density > -np.inf, self.log_density, np.inf
        )
        return normalize_weights(log_weights), float(np.logaddexp.reduce(log_weights))

    def estimate_error(self, influence: np.ndarray) -> float:
        """The delta method, for an estimate that moves by `influence` with each ln weight."""
        variance = self.inefficiency @ influence**2 + (self.log_density_error @ influence) ** 2
        return math.sqrt(variance)

    def compute_ess(self, weights: np.ndarray) -> float:
        shift = self.log_density_error - weights @ self.log_density_error
        return float(1 / (self.inefficiency @ weights**2 + weights @ shift**2))


def split_terms(problem: Problem, values: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """From ln L of shape (samples, `names`), the rows of `EvaluatedSamples.log_without`."""
    column = {name: index for index, name in enumerate(names)}
    return sum_other_columns(values).T[[column[name] for name in problem.observations.names]]


def evaluate_samples(
    problem: Problem,
    get_eos: Callable[[slice], EquationOfState],
    latent: np.ndarray,
    parameters: Parameters,
    sources: Sequence[int],
) -> EvaluatedSamples:
    """Solve each sample once. `sources` are the indices of those that get a row."""
    likelihood, data, count = problem.build_likelihood(), problem.observations, len(latent)
    observed: list[Observation | Merger] = [*data.rows, *data.mergers]
    terms = build_source_terms(data)
    out = EvaluatedSamples(
        np.empty(count), np.empty((len(QUANTITIES), count)), *np.empty((3, len(sources), count))
    )

    def evaluate_block(rows: slice) -> None:
        sequences = likelihood.solve(get_eos(rows), {k: x[rows] for k, x in parameters.items()})
        values = likelihood.evaluate_terms(sequences, latent[rows, problem.prior.dimension :])
        out.log_likelihood[rows] = values.sum(axis=1)
        out.log_without[:, rows] = split_terms(problem, values, likelihood.names)[sources]
        out.quantities[:, rows] = [quantity.compute(sequences) for quantity in QUANTITIES]
        for row, source in enumerate(sources):
            tails = compute_source_tails(observed[source], terms[source], sequences)
            out.mass_p_value[row, rows], out.signed_tail[row, rows] = tails

    run_in_blocks(evaluate_block, count)
    return out


def fill_estimates(record: LeaveOneOut, pool: SamplePool, sources: dict[int, int]) -> None:
    """`sources` maps the rows of `pool.samples` to those of `record`."""
    samples = pool.samples
    full, log_evidence = pool.compute_weights(samples.log_likelihood)
    orders = [np.argsort(x)[: np.isfinite(x).sum()] for x in samples.quantities]
    for row, source in sources.items():
        weights, log_evidence_without = pool.compute_weights(samples.log_without[row])
        record.effective_sample_size[source] = pool.compute_ess(weights)
        tails = SourceTails(samples.mass_p_value[row], samples.signed_tail[row])
        record.p_value[source] = compute_predictive_p_value(tails, weights)
        log_predictive, influence = log_evidence - log_evidence_without, full - weights
        record.log_predictive_density[source] = log_predictive, pool.estimate_error(influence)
        own = np.zeros(len(full))
        np.subtract(samples.log_likelihood, samples.log_without[row], out=own, where=full > 0)
        error = pool.estimate_error(full * (own - full @ own) - influence)
        record.information_gain[source] = max(full @ own - log_predictive, 0), error
        for quantity, values, order in zip(QUANTITIES, samples.quantities, orders, strict=True):
            order = order[weights[order] > 0]
            record.fractions[quantity.name][source] = fraction = weights[order].sum()
            if fraction:
                midpoints = (weights[order].cumsum() - weights[order] / 2) / fraction
                quantiles = np.interp(record.probability, midpoints, values[order])
                record.quantiles[quantity.name][source] = quantiles
