"""Reconstructing the EoS, by any method."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from eos_tov.api.options import FitOptions, FitPlan, InferenceOptions, plan_fit
from eos_tov.api.report import check_report_directory, write_report
from eos_tov.errors import require
from eos_tov.io.atomic import PathLike
from eos_tov.likelihood.total import check_min_mass
from eos_tov.methods.base import Problem
from eos_tov.methods.registry import METHODS
from eos_tov.observations.model import Observations
from eos_tov.observations.reader import load_observations
from eos_tov.progress import Progress, ignore_progress
from eos_tov.results.cross_validation import check_leave_one_out, cross_validate
from eos_tov.results.observables import compute_observables
from eos_tov.results.result import FitResult


def resolve_observations(
    given: PathLike | Observations, options: InferenceOptions, progress: Progress
) -> Observations:
    level = options.get("confidence_level")
    if isinstance(given, Observations):
        require(level is None, "`confidence_level` applies to a file. Errors here are one sigma.")
        return given
    require(
        isinstance(given, str | os.PathLike),
        f"the observations must be a path or an et.Observations, not {given!r:.80}.",
    )
    progress("Reading the data", 0, 0)
    return load_observations(given, confidence_level=level)


def run_fits(plan: FitPlan, problems: Sequence[Problem], progress: Progress) -> list[FitResult]:
    samples = METHODS[plan.settings.method].run_method(problems, plan.emulator, progress)
    progress("Solving every sample", 0, 0)
    return [compute_observables(*pair) for pair in zip(problems, samples, strict=True)]


def _count_source_kinds(observations: Observations) -> tuple[int, ...]:
    stars = observations.stars
    mass_count = sum(row.radius is None for row in stars)
    return len(stars), mass_count, len(observations.rows), len(observations.mergers)


def fit_batch(
    data_sets: Sequence[PathLike | Observations],
    seeds: Sequence[int],
    *,
    progress: Progress = ignore_progress,
    **options: Unpack[FitOptions],
) -> list[FitResult]:
    """Fit several data sets in one descent, each with its own seed. The options are `fit`'s.

    It writes nothing, and a failed fit raises nothing: see each result's `summary()["status"]`.
    """
    require(len(data_sets) == len(seeds) > 0, "give one or more data sets, and a seed for each.")
    require("seed" not in options, "each data set has its own seed in `seeds`. Leave out `seed`.")
    loaded = [resolve_observations(given, options, progress) for given in data_sets]
    plan = plan_fit(options, has_sources=any(map(len, loaded)))
    require(
        plan.settings.method == "posterior" or len(set(map(_count_source_kinds, loaded))) == 1,
        "the data sets of one descent need equal numbers of stars with a radius, of stars without "
        "one, of bounds on Mmax, and of mergers.",
    )
    for observations in loaded:
        check_min_mass(observations, plan.settings.min_mass)
    problems = [plan.build_problem(*pair) for pair in zip(loaded, seeds, strict=True)]
    return run_fits(plan, problems, progress)


def fit(
    observations: PathLike | Observations | None = None,
    *,
    leave_one_out: bool = False,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress = ignore_progress,
    **options: Unpack[FitOptions],
) -> FitResult:
    """Infer the EoS from observations, `terms`, or both. `out` names a directory to write.

    With no `method`, it takes network where that supports the prior and data, and else posterior.
    `leave_one_out` adds what each source contributes, and whether it is in tension with the rest.
    Raises FitError if no EoS fits, or if the fit does not converge.
    """
    is_empty = observations is None or (isinstance(observations, Observations) and not observations)
    plan = plan_fit(options, has_sources=not is_empty)
    require(
        observations is not None
        or plan.terms
        or options.get("prior_only")
        or options.get("method")
        or not isinstance(options.get("prior", ""), str),
        "name an observation file, or pass `prior_only=True` to sample the prior.",
    )
    if out is not None:
        check_report_directory(out, force=force)
    data = (
        Observations(())
        if observations is None
        else resolve_observations(observations, options, progress)
    )
    check_min_mass(data, plan.settings.min_mass)
    problem = plan.build_problem(data, plan.settings.seed)
    if leave_one_out:
        check_leave_one_out(problem)
    (result,) = run_fits(plan, [problem], progress)
    if leave_one_out:
        result = replace(result, leave_one_out=cross_validate(problem, result, progress))
    if out is not None:
        progress("Writing", 0, 0)
        write_report(result, out, force=force)
    result.check_status()
    return result
