"""The method `network`: the sampler, with an ensemble of EoS networks as its first proposal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from eos_tov import defaults
from eos_tov.errors import require
from eos_tov.io.atomic import PathLike
from eos_tov.methods.base import Problem, Samples, check_emulator_error
from eos_tov.methods.posterior import draw_samples
from eos_tov.priors.base import Prior
from eos_tov.priors.mixed import MixedPrior
from eos_tov.priors.smooth import SmoothPrior
from eos_tov.progress import Progress

_ENSEMBLE_SIZE = 128  # enough to shape a proposal
_TRAINED_PRESSURES = MixedPrior.saturation_pressure


def supports_prior(prior: Prior) -> bool:
    """The EoS network is the prior `smooth`, within the range that its emulator was trained on."""
    if type(prior) is not SmoothPrior:
        return False
    (low, high), (least, most) = prior.saturation_pressure, _TRAINED_PRESSURES
    return prior == SmoothPrior(saturation_pressure=(low, high)) and least <= low and high <= most


def check_problem(problem: Problem, emulator: PathLike | None) -> None:
    require(
        supports_prior(problem.prior),
        "the network method takes only the prior smooth, with `saturation_pressure` within "
        '{:g} to {:g} MeV/fm^3. Use `method="posterior"`.'.format(*_TRAINED_PRESSURES),
    )
    require(
        len(problem.observations) and not problem.settings.prior_only,
        "the network method needs stars or mergers to fit. Name an observation file, or use "
        '`method="posterior"`.',
    )


def run_method(
    problems: Sequence[Problem], emulator: PathLike | None, progress: Progress
) -> list[Samples]:
    progress("Loading TensorFlow", 0, 0)
    from eos_tov.nn.emulator import read_emulator
    from eos_tov.nn.reconstruction import check_emulator, optimize_ensemble

    settings, loaded = problems[0].settings, replace(read_emulator(emulator), uses_xla=False)
    check_emulator(loaded, problems[0].observations)
    # More steps of the descent come with proportionally more for the sampler.
    max_steps = (
        settings.steps * defaults.METHODS["posterior"].steps // defaults.METHODS["network"].steps
    )
    fits = []
    for problem in problems:
        ensemble = optimize_ensemble(
            problem.observations,
            loaded,
            cast(SmoothPrior, problem.prior),
            seed=problem.settings.seed,
            members=_ENSEMBLE_SIZE,
            steps=settings.steps,
            min_mass=settings.min_mass,
            progress=progress,
        )
        samples = draw_samples(problem, progress, max_steps=max_steps, ensemble=ensemble)
        fits.append(
            samples._replace(emulator=check_emulator_error(loaded, samples.eos, settings.min_mass))
        )
    return fits
