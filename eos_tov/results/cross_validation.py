"""Leave-one-out: sample a mixture of those posteriors, and refit where it is not enough."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from eos_tov import defaults
from eos_tov.errors import EosTovError, require
from eos_tov.methods.base import Problem
from eos_tov.methods.reweighting import MIN_ESS, weigh_tables
from eos_tov.methods.source_mixture import compute_log_mixture, draw_mixture_samples
from eos_tov.observations.model import Observations
from eos_tov.priors.tables import TablePrior
from eos_tov.progress import Progress
from eos_tov.results.data import ResultData
from eos_tov.results.leave_one_out import Algorithm, LeaveOneOut
from eos_tov.results.weighted_samples import (
    EvaluatedSamples,
    SamplePool,
    evaluate_samples,
    fill_estimates,
    split_terms,
)
from eos_tov.sampling.diagnostics import normalize_weights
from eos_tov.sampling.samples import SamplerDiagnostics

_SAMPLE_RANGE = (800, 2400)  # of each run, and the most that are taken from the fit
_MIN_ESS_FRACTION = 0.2  # of a run's samples
_MIN_SHARE_FRACTION = 0.25  # of the weight that a component was meant to have in the mixture
_MIXTURE_RUNS, _MAX_REFITS = 2, 8


def check_leave_one_out(problem: Problem) -> None:
    require(
        not problem.settings.is_paper,
        '`leave_one_out` needs a posterior, which `method="paper"` does not give.',
    )
    require(
        len(problem.observations) and not problem.settings.prior_only,
        "`leave_one_out` needs a fit to at least one star or merger.",
    )


def _find_hard_edges(data: Observations) -> np.ndarray:
    """Whether each source may cut Mmax so sharply that no sample of the fit shows its effect."""
    is_edge = np.array([row.is_bound for row in data.rows] + [False] * len(data.mergers))
    lower_limits = [0 if x.is_bound else x.mass - 2 * x.mass_err_minus for x in data.rows]
    is_edge[np.argmax([*lower_limits, *(2**0.2 * x.chirp_mass for x in data.mergers)])] = True
    return is_edge


class _CrossValidation:
    def __init__(self, problem: Problem, result: ResultData, progress: Progress) -> None:
        self.problem, self.progress, self.run_count = problem, progress, 0
        self.diagnostics = cast(SamplerDiagnostics, result.diagnostics)
        self.inefficiency = len(result.members) / result.effective_sample_size
        self.count = int(np.clip(problem.settings.members, *_SAMPLE_RANGE))
        members, eos = result.members.select(slice(self.count)), result.eos[: self.count]
        sources = list(range(len(problem.observations)))
        self.fitted = evaluate_samples(
            problem, eos.__getitem__, members.latent, members.parameters, sources
        )
        is_inside = self.fitted.log_likelihood > -np.inf
        log_inverse = self.fitted.log_without[:, is_inside] - self.fitted.log_likelihood[is_inside]
        # ln Z without each source. The harmonic mean is a first guess, which each run corrects.
        self.log_evidence = np.logaddexp.reduce(log_inverse, axis=1) - math.log(is_inside.sum())
        self.log_evidence += self.diagnostics.log_evidence
        # Among many sources, the few that matter need more than an equal share of the samples.
        influence = np.minimum(log_inverse.var(axis=1), 1) + _find_hard_edges(problem.observations)
        self.priority = 1 / len(sources) + influence / influence.sum()
        self.record = LeaveOneOut.allocate(len(sources))

    def _draw_pool(self, sources: np.ndarray, log_coefficients: np.ndarray) -> SamplePool | None:
        """The fit's samples and the mixture's, under the balance heuristic."""
        settings, names = self.problem.settings, self.problem.observations.names
        self.run_count += 1
        seed = int(np.random.default_rng([settings.seed, 2, self.run_count]).integers(2**31))
        problem = self.problem._replace(settings=replace(settings, seed=seed, members=self.count))
        coefficients = {names[i]: x for i, x in zip(sources, log_coefficients, strict=True)}
        steps = defaults.METHODS["posterior"].steps * settings.steps
        steps //= defaults.METHODS[settings.method].steps
        try:
            drawn = draw_mixture_samples(problem, coefficients, self.progress, max_steps=steps)
        except EosTovError:  # the fit itself must not be lost
            return None
        if drawn.sampling is None or not drawn.sampling.converged:
            return None
        rows = sources.tolist()
        new = evaluate_samples(problem, drawn.eos.__getitem__, drawn.latent, drawn.parameters, rows)
        fitted = self.fitted.select_sources(rows)
        samples = EvaluatedSamples(*map(np.hstack, zip(fitted, new, strict=True)))
        counts, runs = [len(fitted.log_likelihood), self.count], [self.diagnostics, drawn.sampling]
        mixture = compute_log_mixture(samples.log_without.T, log_coefficients)
        log_scales = np.log(counts) - [run.log_evidence or 0 for run in runs]
        parts = np.array([samples.log_likelihood, mixture]) + log_scales[:, None]
        log_density = np.logaddexp(*parts)
        error = math.hypot(*(run.log_evidence_error or 0 for run in runs))
        inefficiency = self.inefficiency, self.count / (drawn.sampling.effective_sample_size or 1)
        fitted_fraction = np.exp(parts[0] - np.where(log_density > -np.inf, log_density, 0))
        return SamplePool(
            samples, log_density, np.repeat(inefficiency, counts), error * fitted_fraction
        )

    def estimate_sources(self, sources: np.ndarray) -> None:
        """One run. It fills the record for those of `sources` that it covers well."""
        shares = self.priority[sources] / self.priority[sources].sum()
        log_coefficients = np.log(shares) - self.log_evidence[sources]
        if (pool := self._draw_pool(sources, log_coefficients)) is None:
            return
        ess = np.empty(len(sources))
        for row, source in enumerate(sources):
            weights, self.log_evidence[source] = pool.compute_weights(pool.samples.log_without[row])
            ess[row] = pool.compute_ess(weights)
        realized = normalize_weights(log_coefficients + self.log_evidence[sources])
        is_reliable = (ess >= _MIN_ESS_FRACTION * self.count) | (len(sources) == 1)
        rows = np.flatnonzero(is_reliable & (realized >= _MIN_SHARE_FRACTION * shares))
        fill_estimates(self.record, pool, dict(zip(rows, sources[rows], strict=True)))
        algorithm = Algorithm.MIXTURE if len(sources) > 1 else Algorithm.REFIT
        self.record.algorithm[sources[rows]] = algorithm

    def list_pending(self) -> np.ndarray:
        pending = np.flatnonzero(self.record.algorithm == Algorithm.FAILED)
        return pending[np.argsort(-self.priority[pending], kind="stable")]


def _reweight_tables(problem: Problem, prior: TablePrior, progress: Progress) -> LeaveOneOut:
    """Every table is evaluated, so each weight is exact."""
    count, sources = len(prior.tables), list(range(len(problem.observations)))
    weighted, record = weigh_tables(problem, progress), LeaveOneOut.allocate(len(sources))
    values = np.column_stack(list(weighted.log_likelihood.values()))
    samples = evaluate_samples(
        problem, lambda rows: prior.stack(range(count)[rows]), np.empty((count, 0)), {}, sources
    )._replace(
        log_likelihood=weighted.total_log_likelihood,
        log_without=split_terms(problem, values, list(weighted.log_likelihood)),
    )
    pool = SamplePool(samples, np.full(count, math.log(count)), np.ones(count), np.zeros(count))
    ess = [pool.compute_ess(pool.compute_weights(x)[0]) for x in samples.log_without]
    reliable = np.flatnonzero(np.round(ess, 6) >= MIN_ESS)
    fill_estimates(record, pool, {index: index for index in reliable.tolist()})
    record.algorithm[reliable] = Algorithm.REWEIGHTING
    return record


def cross_validate(problem: Problem, result: ResultData, progress: Progress) -> LeaveOneOut | None:
    """None if the fit's sampler did not converge. A fit that fails for a misfit is analyzed."""

    def report_progress(stage: str, done: int, total: int) -> None:
        progress(f"Leave-one-out: {stage}", done, total)

    if result.diagnostics is None or not result.diagnostics.converged:
        return None
    if isinstance(problem.prior, TablePrior):
        return _reweight_tables(problem, problem.prior, report_progress)
    validation = _CrossValidation(problem, result, report_progress)
    for _ in range(_MIXTURE_RUNS):
        if len(pending := validation.list_pending()) > 1:
            validation.estimate_sources(pending)
    for source in validation.list_pending()[:_MAX_REFITS]:
        validation.estimate_sources(np.array([source]))
    return validation.record
