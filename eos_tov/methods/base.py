"""What every method takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from eos_tov.defaults import INTERVAL
from eos_tov.eos.model import EquationOfState
from eos_tov.likelihood.mass import MassTerm
from eos_tov.likelihood.registry import build_source_terms, build_theory_terms
from eos_tov.likelihood.term import LikelihoodTerm, select_rtol
from eos_tov.likelihood.total import Likelihood
from eos_tov.observations.model import Observations
from eos_tov.priors.base import Parameters, Prior
from eos_tov.sampling.samples import SamplerDiagnostics
from eos_tov.solver.stability import find_stable_intervals, find_stable_stars
from eos_tov.solver.stars import solve_stars

if TYPE_CHECKING:
    from eos_tov.nn.emulator import Emulator

RESULT_RTOL = 1e-6  # of every reported figure


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    """What a result records of how it was made."""

    method: str
    seed: int
    members: int
    steps: int
    min_mass: float
    mass_prior: str
    prior: str
    prior_options: Mapping[str, Any]
    prior_only: bool
    interval: float = INTERVAL
    device: str = "cpu"  # that evaluated the likelihood
    # NumPy's name for it. By Weibull's rule, an interval of any number of draws holds a further
    # draw as often as it says.
    quantile_rule: str = "weibull"
    requires_convergence: bool = True  # of the sampler; False only in some upgraded results

    @property
    def is_paper(self) -> bool:
        return self.method == "paper"


class Problem(NamedTuple):
    """One fit. `terms` are the user's own."""

    settings: FitSettings
    prior: Prior
    observations: Observations
    terms: tuple[LikelihoodTerm, ...]

    def build_likelihood(self) -> Likelihood:
        settings, data = self.settings, self.observations
        sources = [] if settings.prior_only else build_source_terms(data)
        theory = build_theory_terms(data, self.prior)
        # In the order of their names, so that that of a file's rows cannot change the rounding.
        terms = sorted([*sources, *theory, *self.terms], key=lambda x: x.name)
        # However precise a mass alone is, it only places a step in Mmax.
        rtol = select_rtol(term for term in terms if not isinstance(term, MassTerm))
        return Likelihood(terms, settings.mass_prior, settings.min_mass, rtol)


class MemberStatus(IntEnum):
    CONVERGED = 0
    STILL_FALLING = 1
    STUCK = 2
    MISLED_BY_EMULATOR = 3
    ACAUSAL = 4


class EmulatorCheck(NamedTuple):
    """The record of an emulator, and its rms errors over each sample's stable grid stars."""

    record: dict[str, Any]
    mass_error: np.ndarray
    radius_error: np.ndarray


class Samples(NamedTuple):
    """Equally weighted EoSs. Every array has a row for each."""

    eos: EquationOfState
    density: np.ndarray  # the grid on which they are reported
    latent: np.ndarray
    parameters: Parameters
    log_likelihood: dict[str, np.ndarray]  # by term
    status: np.ndarray  # MemberStatus codes
    loss: np.ndarray | None = None  # where the samples are the minima of one
    sampling: SamplerDiagnostics | None = None
    emulator: EmulatorCheck | None = None


def evaluate_each_term(
    likelihood: Likelihood,
    eos: EquationOfState,
    parameters: Parameters | None = None,
    latent: np.ndarray | None = None,
    device: str = "cpu",
) -> dict[str, np.ndarray]:
    return dict(
        zip(likelihood.names, likelihood.evaluate(eos, parameters, latent, device).T, strict=True)
    )


def check_emulator_error(
    emulator: "Emulator", eos: EquationOfState, min_mass: float
) -> EmulatorCheck:
    exact = solve_stars(eos, emulator.density, rtol=RESULT_RTOL)
    counted = find_stable_stars(find_stable_intervals(exact, RESULT_RTOL)) & (
        exact.mass >= min_mass
    )
    emulated = emulator.predict(eos.pressure(emulator.density))
    errors = np.array([emulated.mass - exact.mass, emulated.radius - exact.radius])
    variances = np.sum(errors**2, axis=2, where=counted) / np.maximum(counted.sum(axis=1), 1)
    return EmulatorCheck(emulator.record, *np.sqrt(variances))
