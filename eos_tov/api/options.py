"""The options that `fit`, `fit_batch` and `closure` share, and their checks."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict, cast

import numpy as np

from eos_tov import defaults
from eos_tov.api.prior_choice import describe_prior, is_prior_name, resolve_prior
from eos_tov.eos.model import EquationOfState
from eos_tov.errors import InputError, require
from eos_tov.io.atomic import PathLike
from eos_tov.likelihood.applicability import check_applicable
from eos_tov.likelihood.mass_priors import POPULATION, has_overlapping_masses, normalize_mass_prior
from eos_tov.likelihood.term import LikelihoodTerm
from eos_tov.likelihood.total import check_terms
from eos_tov.methods.base import FitSettings, Problem
from eos_tov.methods.network import supports_prior
from eos_tov.methods.registry import METHODS
from eos_tov.observations.model import Observations
from eos_tov.observations.reader import with_theory
from eos_tov.observations.symmetry_energy import SymmetryEnergyOption
from eos_tov.priors.base import Prior
from eos_tov.priors.draws import check_seed
from eos_tov.priors.registry import configure_prior
from eos_tov.priors.tables import TablePrior
from eos_tov.results.intervals import check_interval
from eos_tov.solver.device import check_device, load_cuda_driver


class InferenceOptions(TypedDict, total=False):
    """Those that `compare` takes too. None stands for a default."""

    terms: Iterable[LikelihoodTerm]
    mass_prior: str | None
    min_mass: float
    confidence_level: str | float | None
    chiral_eft: PathLike | None
    chiral_eft_columns: str | None
    chiral_eft_to: float
    chiral_eft_hard: bool
    pqcd: bool
    pqcd_density: float | None
    symmetry_energy: SymmetryEnergyOption | None
    interval: float | None
    device: str
    seed: int
    members: int | None
    steps: int | None


class FitOptions(InferenceOptions, total=False):
    """As for `eos-tov fit`."""

    method: str | None
    prior: PathLike | Prior | EquationOfState
    prior_options: Mapping[str, Any] | None
    saturation_pressure: Sequence[float] | None
    prior_only: bool
    emulator: PathLike | None


@dataclass(frozen=True)
class FitPlan:
    """Checked options, which apply to any number of data sets."""

    settings: FitSettings
    prior: Prior
    terms: tuple[LikelihoodTerm, ...]
    theory: Observations  # no sources: only the constraints that the options add
    emulator: PathLike | None
    has_default_mass_prior: bool

    def replace_prior(self, prior: Prior) -> "FitPlan":
        return replace(self, prior=prior, settings=replace(self.settings, **describe_prior(prior)))

    def build_problem(self, observations: Observations, seed: int) -> Problem:
        observations = observations.merge_theory(self.theory)
        if isinstance(self.prior, TablePrior):
            observations = observations.merge_theory(Observations((), self.prior.notes))
        check_applicable(observations, self.prior, f"the prior {self.settings.prior}")
        settings = replace(self.settings, seed=check_seed(seed))
        if self.has_default_mass_prior and has_overlapping_masses(observations):
            settings = replace(settings, mass_prior=POPULATION)
        problem = Problem(settings, self.prior, observations, self.terms)
        METHODS[settings.method].check_problem(problem, self.emulator)
        problem.build_likelihood()  # refuses terms that share a name
        return problem


def _check_count(name: str, value: Any, low: int, high: int) -> int:
    require(
        isinstance(value, int | float | np.number) and low <= value <= high and value == int(value),
        f"`{name}` must be a whole number from {low:,} to {high:,}, not {value}.",
    )
    return int(value)


def _resolve_fit_prior(options: FitOptions) -> Prior:
    prior, pressure = options.get("prior", "smooth"), options.get("saturation_pressure")
    if is_prior_name(prior):
        return configure_prior(
            str(prior), options.get("prior_options"), saturation_pressure=pressure
        )
    for name in ("saturation_pressure", "prior_options"):
        require(
            options.get(name) is None,
            f"`{name}` goes with the name of a prior. Set it in et.get_prior.",
        )
    try:
        return resolve_prior(prior)
    except InputError as error:
        if isinstance(prior, str | os.PathLike):
            error.add_note("In a fit, options for the tables go to et.load_table_prior, in Python.")
        raise


def check_option_names(options: Iterable[str], known: type) -> None:
    for name in options:
        require(
            name in known.__annotations__,
            f"unknown option {name!r}. Choose from {', '.join(known.__annotations__)}.",
        )


def plan_fit(
    options: FitOptions, *, has_sources: bool = True, for_closure: bool = False
) -> FitPlan:
    check_option_names(options, FitOptions)
    options = cast(FitOptions, {key: value for key, value in options.items() if value is not None})
    require(
        not (for_closure and options.get("confidence_level")),
        "`confidence_level` applies to an observation file, and mocks have one-sigma errors.",
    )
    require(
        not (for_closure and "interval" in options),
        "a closure test scores 95% intervals. Leave out `interval`.",
    )
    prior = _resolve_fit_prior(options)
    terms, prior_only = check_terms(options.get("terms", ())), bool(options.get("prior_only"))
    require(not (prior_only and terms), "`prior_only` uses no data. Leave out `terms`.")
    can_use_network = has_sources and not prior_only and supports_prior(prior)
    method = (options.get("method") or ("network" if can_use_network else "posterior")).lower()
    require(method in METHODS, f"unknown method {method!r}. Choose from {', '.join(METHODS)}.")
    default, members, steps = defaults.METHODS[method], options.get("members"), options.get("steps")
    if members is None:
        members = default.closure_members if for_closure else default.members
    device = check_device(options.get("device", "cpu"))
    if device == "cuda":
        require(method != "paper", 'the paper\'s method has no GPU path. Use `device="cpu"`.')
        load_cuda_driver()  # refuses at once where there is no GPU
    min_mass = float(options.get("min_mass", defaults.MIN_MASS))
    require(0.2 <= min_mass <= 1.4, f"`min_mass` must lie from 0.2 to 1.4 Msun, not {min_mass:g}.")
    settings = FitSettings(
        method=method,
        seed=check_seed(options.get("seed", 0)),
        members=_check_count("members", members, 20, 10_000),
        steps=_check_count("steps", default.steps if steps is None else steps, 100, 100_000),
        min_mass=min_mass,
        device=device,
        interval=check_interval(cast(float, options.get("interval", defaults.INTERVAL))),
        mass_prior=normalize_mass_prior(cast(str, options.get("mass_prior", defaults.MASS_PRIOR))),
        **describe_prior(prior),
        prior_only=prior_only or not (has_sources or terms),
    )
    theory = with_theory(
        Observations(()),
        chiral_eft=options.get("chiral_eft"),
        chiral_eft_columns=options.get("chiral_eft_columns"),
        chiral_eft_to=options.get("chiral_eft_to", defaults.CHIRAL_EFT_TO),
        chiral_eft_hard=options.get("chiral_eft_hard", False),
        pqcd=options.get("pqcd", False),
        pqcd_density=options.get("pqcd_density"),
        symmetry_energy=options.get("symmetry_energy"),
    )
    has_default_mass_prior = not (
        "mass_prior" in options or settings.is_paper or settings.prior_only
    )
    return FitPlan(settings, prior, terms, theory, options.get("emulator"), has_default_mass_prior)
