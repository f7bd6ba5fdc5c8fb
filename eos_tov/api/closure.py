"""A closure test, on this machine or on a cluster."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import batched
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from eos_tov import defaults
from eos_tov.api.fitting import run_fits
from eos_tov.api.options import FitOptions, FitPlan, plan_fit
from eos_tov.closures.journal import open_journal
from eos_tov.closures.scoring import Record, score_fit
from eos_tov.closures.statistics import compute_statistics
from eos_tov.closures.trials import ClosureSettings, Trial, observe_truth, plan_trials
from eos_tov.compiled import get_code_version
from eos_tov.datasets.workers import open_workers
from eos_tov.errors import EosTovError, require
from eos_tov.io.atomic import PathLike, check_output_path, write_atomically
from eos_tov.io.metadata import build_format_metadata
from eos_tov.likelihood.total import Likelihood
from eos_tov.observations.mock import MockDesign
from eos_tov.observations.model import Observation, Observations
from eos_tov.observations.stored import describe_constraints
from eos_tov.priors.batch import build_batch
from eos_tov.progress import Progress, ignore_progress

FORMAT_VERSION = 1


def _fit_trials(
    plan: FitPlan, settings: ClosureSettings, trials: Sequence[Trial], code_version: str
) -> list[Record]:
    if code_version != get_code_version():
        raise EosTovError(
            f"a worker runs eos-tov {get_code_version()}, not {code_version}. Install the same "
            "version on every worker."
        )
    problems = [
        plan.build_problem(observe_truth(settings, plan.settings, trial), trial.seeds.fit)
        for trial in trials
    ]
    results = run_fits(plan, problems, ignore_progress)
    return [score_fit(*pair) for pair in zip(trials, results, strict=True)]


def _run_jobs(
    jobs: list[tuple], scheduler: str | None, progress: Progress
) -> Iterator[list[Record]]:
    if scheduler is None:  # each batch uses every thread by itself
        yield from (_fit_trials(*job) for job in jobs)
        return
    with open_workers(scheduler, progress) as workers:
        yield from (records for _, records in workers.run(_fit_trials, jobs))


def _describe_settings(plan: FitPlan, settings: ClosureSettings) -> dict[str, Any]:
    """All that decides the outcome, as JSON has it."""
    band = plan.theory.band
    described = {
        **asdict(plan.settings),
        **plan.settings.prior_options,
        **{key: getattr(settings, key) for key in ("truths", "count", "calibrate")},
        **asdict(settings.design),
        "mass_prior_is_default": plan.has_default_mass_prior,
        "terms": [term.name for term in plan.terms],
        "chiral_eft": None if band is None else np.array(band).tolist(),
        "pqcd": plan.theory.pqcd,
        **describe_constraints(plan.theory),
        "emulator": plan.emulator and str(plan.emulator),
    }
    return json.loads(json.dumps(described))


def _fingerprint_user_code(plan: FitPlan) -> dict[str, list[str]]:
    """What the prior and the user's terms give for fixed inputs, which their names do not tell."""
    latent = np.random.default_rng(0).standard_normal((64, plan.prior.dimension))
    eos, settings = build_batch(plan.prior, latent), plan.settings
    likelihood = Likelihood(plan.terms, settings.mass_prior, settings.min_mass, defaults.BATCH_RTOL)
    outputs = {"the prior": eos.pressure([0.1, 0.3, 0.6]), "the terms": likelihood.evaluate(eos)}
    # Few digits, so that another machine's rounding is no change.
    return {
        f"the fingerprint of {name}": [
            f"{column[np.isfinite(column)].sum():.4g}" for column in values.T
        ]
        for name, values in outputs.items()
    }


def closure(
    out: PathLike,
    *,
    truths: Sequence[str] = (),
    count: int = defaults.CLOSURE_MOCKS,
    stars: int | None = None,
    mergers: int = 0,
    noise: float = defaults.MOCK_NOISE,
    masses: str = "uniform",
    even: bool = False,
    mass_range: Sequence[float] | None = None,
    lambda_tilde_error: float | None = None,
    mass_ratio_error: float | None = None,
    merger_errors: str = "equal",
    calibrate: bool = False,
    scheduler: str | None = None,
    resume: bool = False,
    force: bool = False,
    progress: Progress = ignore_progress,
    **options: Unpack[FitOptions],
) -> dict[str, Any]:
    """Fit `count` mocks, and write and return the bias, width and coverage of their intervals.

    `truths` names priors, built-in EoSs or tables; by default, `smooth`. The options are `fit`'s.
    """
    plan = plan_fit(options, for_closure=True)
    require(not plan.settings.prior_only, "a closure test fits its mocks. Leave out `prior_only`.")
    names = (truths,) if isinstance(truths, str) else tuple(map(str, truths))
    names = names if names or calibrate else ("smooth",)
    design = MockDesign(
        stars,
        mergers,
        noise,
        masses,
        even,
        mass_range,
        lambda_tilde_error,
        mass_ratio_error,
        merger_errors,
    )
    settings = ClosureSettings(names, count, design, calibrate)
    if calibrate:  # its truths and masses come from one stated mass prior
        plan = replace(plan, has_default_mass_prior=False)
    settings.check(plan.settings)
    # A stand-in for the mocks, so that the method refuses an option before any work.
    template = plan.build_problem(
        Observations((Observation("mock", 1.4, 1, 1, 12, 1, 1),)), plan.settings.seed
    )
    check_output_path(out, force=force)
    progress("Drawing the truths", 0, 0)
    trials, described = plan_trials(settings, template), _describe_settings(plan, settings)
    identity = {"version": get_code_version(), **described, **_fingerprint_user_code(plan)}
    with open_journal(Path(out), identity, resume=resume, force=force) as journal:
        jobs = [
            (plan, settings, batch, get_code_version())
            for batch in batched(trials, defaults.METHODS[plan.settings.method].closure_batch)
            if any(trial.number not in journal.records for trial in batch)
        ]
        progress("Fitting mocks", len(journal.records), count)
        for records in _run_jobs(jobs, scheduler, progress):
            journal.add(records)
            progress("Fitting mocks", len(journal.records), count)
        mocks = [journal.records[number] for number in range(count)]
        report = {
            **build_format_metadata("closure", FORMAT_VERSION),
            "settings": described,
            **compute_statistics(mocks),
            "mocks": mocks,
        }
        with write_atomically(out, force=force) as scratch:
            scratch.write_text(json.dumps(report, indent=1), encoding="utf-8")
    return report
