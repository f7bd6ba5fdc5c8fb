"""The method `posterior`: the sampler on the exact likelihood, from the prior alone."""

import math
from collections.abc import Sequence

import numpy as np

from eos_tov.errors import require
from eos_tov.io.atomic import PathLike
from eos_tov.methods.base import MemberStatus, Problem, Samples, evaluate_each_term
from eos_tov.methods.model import Model, estimate_log_support
from eos_tov.methods.reweighting import resample_tables, weigh_tables
from eos_tov.priors.batch import build_batch, compute_parameters
from eos_tov.priors.smooth import GRID
from eos_tov.priors.tables import TablePrior
from eos_tov.progress import Progress
from eos_tov.sampling.laplace import Features
from eos_tov.sampling.sampler import sample_posterior
from eos_tov.sampling.target import Target

_MIN_MEMBERS = 200
_MAX_EDGE_FRACTION = 0.01  # of the samples


def _reconcile_terms(each_term: dict[str, np.ndarray], sampled: np.ndarray) -> None:
    """Check ln L of the terms against the sampler's total.

    The solver's error depends on the batch, so a sample at the edge of a hard bound may now lie
    beyond it. It keeps the ln L with which it was sampled.
    """
    values = np.reshape(list(each_term.values()), (len(each_term), len(sampled)))
    is_beyond = np.isneginf(values)
    remainder = sampled - values.sum(axis=0, where=~is_beyond)
    is_at_edge = is_beyond.any(axis=0)
    require(
        is_at_edge.mean() <= _MAX_EDGE_FRACTION
        and (is_at_edge | (abs(remainder) <= 0.1 + 1e-4 * abs(sampled))).all(),
        "the same latent gave two different likelihoods. The prior's build_eos and every term must "
        "be deterministic, and must treat each EoS apart from the rest of its batch. "
        "A very sharp term needs a smaller `rtol` attribute.",
    )
    for column, rows in zip(each_term.values(), is_beyond, strict=True):
        column[rows] = remainder[rows] / is_beyond.sum(axis=0)[rows]


def draw_samples(
    problem: Problem,
    progress: Progress,
    *,
    max_steps: int,
    ensemble: np.ndarray | None = None,
) -> Samples:
    if isinstance(problem.prior, TablePrior):
        return resample_tables(problem, weigh_tables(problem, progress))
    prior, likelihood, count = problem.prior, problem.build_likelihood(), problem.settings.members
    model = Model(prior, likelihood, problem.settings.device)
    target = Target(model.evaluate, model.dimension)
    rng = np.random.default_rng([problem.settings.seed, 1])

    def build_features(latent: np.ndarray) -> Features | None:
        from eos_tov.methods.curve_offsets import build_curve_offsets  # most fits never need it

        return build_curve_offsets(prior, likelihood.masses, problem.observations, latent)

    particles, diagnostics = sample_posterior(
        target,
        count,
        rng,
        max_steps=max_steps,
        ensemble=ensemble,
        build_features=build_features if prior.dimension else None,
        progress=progress,
    )
    log_evidence, error = diagnostics.log_evidence, diagnostics.log_evidence_error
    if not diagnostics.converged:
        diagnostics = diagnostics._replace(log_evidence=None, log_evidence_error=None)
    elif log_evidence is not None and error is not None and target.invalid_count:
        log_support, support_error = estimate_log_support(prior, rng)
        diagnostics = diagnostics._replace(
            log_evidence=log_evidence - log_support,
            log_evidence_error=math.hypot(error, support_error),
        )
    latent, mass_latent = np.hsplit(particles.latent, [prior.dimension])
    eos, status = build_batch(prior, latent), np.full(count, MemberStatus.CONVERGED, np.uint8)
    parameters = compute_parameters(prior, latent)
    each_term = evaluate_each_term(likelihood, eos, parameters, mass_latent, model.device)
    parameters |= likelihood.masses.compute_parameters(mass_latent)
    _reconcile_terms(each_term, particles.log_likelihood)
    return Samples(eos, GRID, particles.latent, parameters, each_term, status, sampling=diagnostics)


def check_problem(problem: Problem, emulator: PathLike | None) -> None:
    require(emulator is None, '`method="posterior"` uses no emulator. Leave `emulator` out.')
    require(
        not (isinstance(problem.prior, TablePrior) and problem.build_likelihood().dimension),
        "a population of masses, the default for this many sources, cannot be fitted with a set of "
        'tables. Choose `mass_prior="flat"` or `mass_prior="uniform-to-mmax"`.',
    )
    require(
        not (isinstance(problem.prior, TablePrior) and problem.settings.device == "cuda"),
        'a set of tables is weighted on the CPU, each table once. Use `device="cpu"`.',
    )
    members = problem.settings.members
    require(
        members >= _MIN_MEMBERS,
        f"`members` must be at least {_MIN_MEMBERS} for a posterior, not {members}.",
    )


def run_method(
    problems: Sequence[Problem], emulator: PathLike | None, progress: Progress
) -> list[Samples]:
    return [draw_samples(x, progress, max_steps=x.settings.steps) for x in problems]
