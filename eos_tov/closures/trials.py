"""The truths of a closure test, and their mocks."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eos_tov import defaults
from eos_tov.eos.model import EquationOfState
from eos_tov.errors import EosTovError, InputError, require
from eos_tov.likelihood.mass_priors import POPULATION
from eos_tov.methods.base import RESULT_RTOL, FitSettings, Problem
from eos_tov.methods.posterior import draw_samples
from eos_tov.observations.mock import MockDesign, draw_mock
from eos_tov.observations.model import Observation, Observations
from eos_tov.priors.draws import draw_eos
from eos_tov.priors.registry import PRIORS
from eos_tov.progress import ignore_progress
from eos_tov.solver.polyline import POINT_MASS
from eos_tov.solver.sequences import StellarSequences, solve_sequences
from eos_tov.tables.load import load_eos

MAX_MOCKS = 10_000
_MASS_CUT = 1.9  # Msun
_TYPICAL_STAR = np.array([1.4, 12.0])


@dataclass(frozen=True)
class ClosureSettings:
    truths: tuple[str, ...]  # priors, built-in names or tables, which take turns
    count: int
    design: MockDesign
    calibrate: bool

    def check(self, fit: FitSettings) -> None:
        require(1 <= self.count <= MAX_MOCKS, f"`count` must lie from 1 to {MAX_MOCKS:,}.")
        design = self.design
        require(
            self.calibrate or fit.min_mass <= design.min_mass,
            f"mock stars start at {design.min_mass:g} Msun, so `min_mass` cannot be higher.",
        )
        sets_mocks = self.truths or design != MockDesign(design.stars, noise=design.noise)
        require(
            not self.calibrate
            or (design.noise and not (sets_mocks or fit.is_paper or fit.mass_prior == POPULATION)),
            "`calibrate` draws truths and masses from the fit's own priors, with noise. It takes "
            'no other truth, and no `even`, `masses`, `mergers`, `mass_prior="population"` or '
            '`method="paper"`.',
        )


class TrialSeeds(NamedTuple):
    mock: int
    fit: int
    rank: int


class Trial(NamedTuple):
    number: int
    name: str
    truth: EquationOfState
    seeds: TrialSeeds


@dataclass(frozen=True)
class _MassPriorTerm:
    """The probability that all the stars of a mock exist: their mass prior's integral."""

    star_count: int
    name = "mass prior of the mock"

    def compute_log_likelihood(self, sequences: StellarSequences) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return self.star_count * np.log(sequences.mass_range)


def _draw_calibration_truths(settings: ClosureSettings, problem: Problem) -> list[EquationOfState]:
    """From the joint prior of an EoS and its stars. A flat mass prior favors a high Mmax there."""
    theory = replace(problem.observations, rows=())
    fit = replace(problem.settings, members=max(4000, 2 * settings.count))
    terms = (*problem.terms, _MassPriorTerm(settings.design.star_count))
    steps = defaults.METHODS["posterior"].steps
    samples = draw_samples(
        Problem(fit, problem.prior, theory, terms), ignore_progress, max_steps=steps
    )
    if samples.sampling and not samples.sampling.converged:
        raise EosTovError(f"the truths could not be drawn: {samples.sampling.failure}.")
    return [samples.eos[index] for index in range(settings.count)]


def _draw_truths(name: str, count: int, seed: int) -> list[EquationOfState]:
    """Of a prior, its first draws that reach the mass cut: a longer test extends a shorter one."""
    if name.lower() not in PRIORS:
        try:
            return [load_eos(name)] * count
        except InputError as error:
            if Path(name).exists():
                error.add_note(
                    "A closure test takes no options for a table. Give them to `eos-tov solve`, "
                    "and use the .csv table that it writes."
                )
            raise
    size = 4 * count + 50
    while True:
        eos = draw_eos(name, size, seed=seed)
        kept = np.flatnonzero(solve_sequences(eos).max_mass >= _MASS_CUT)
        if len(kept) >= count:
            return [eos[index] for index in kept[:count]]
        size *= 2


def plan_trials(settings: ClosureSettings, problem: Problem) -> list[Trial]:
    """`problem` gives the fit's settings, prior, theory and terms. Its sources are ignored."""
    names, seed = settings.truths or (problem.settings.prior,), problem.settings.seed
    if settings.calibrate:
        truths = [_draw_calibration_truths(settings, problem)]
    else:
        truths = [_draw_truths(name, -(-settings.count // len(names)), seed) for name in names]
    trials = []
    for number in range(settings.count):
        turn, index = divmod(number, len(names))
        seeds = np.random.SeedSequence([seed, 2, number]).generate_state(3).tolist()
        trials.append(Trial(number, names[index], truths[index][turn], TrialSeeds(*seeds)))
    return trials


def _draw_calibration_mock(
    settings: ClosureSettings, trial: Trial, min_mass: float
) -> Observations:
    """Just as the likelihood assumes: the same errors for every star, and twins equally likely."""
    rng, rows = np.random.default_rng(trial.seeds.mock), []
    sequences = solve_sequences(trial.truth, min_mass=min_mass, rtol=RESULT_RTOL)
    lines, (dm, dr) = sequences.polylines, (settings.design.noise * _TYPICAL_STAR).tolist()
    lightest = lines.points[POINT_MASS, lines.first].min()
    for index, mass in enumerate(
        rng.uniform(lightest, sequences.max_mass[0], settings.design.star_count)
    ):
        twin = int(rng.integers(sequences.count_at_mass(mass)[0]))
        radius = sequences.interpolate("radius", mass, twin=twin)[0]
        seen = rng.normal([mass, radius], [dm, dr]).tolist()
        rows.append(Observation(f"mock {index + 1:03d}", seen[0], dm, dm, seen[1], dr, dr))
    # The noise is not cut, so a row may be one that a file would not be allowed.
    return Observations.restore(tuple(rows))


def observe_truth(settings: ClosureSettings, fit: FitSettings, trial: Trial) -> Observations:
    if settings.calibrate:
        return _draw_calibration_mock(settings, trial, fit.min_mass)
    return draw_mock(trial.truth, settings.design, trial.seeds.mock)
