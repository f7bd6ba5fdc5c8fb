"""What a term of the likelihood provides."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import NamedTuple, Protocol

import numpy as np

from eos_tov.defaults import BATCH_RTOL
from eos_tov.priors.base import Parameters
from eos_tov.solver.sequences import StellarSequences

_MIN_RTOL = 1e-6
# An error of this many sigmas moves ln L by under 0.05, up to 4.5 sigma from a measurement.
_SIGMA_FRACTION = 0.003


class LikelihoodTerm(Protocol):
    """One factor of the likelihood.

    A term may also have `rtol`, the accuracy that it needs of the stars, and `star_count`, the
    number of stellar masses that it integrates over, each of which takes the mass prior.
    """

    @property
    def name(self) -> str: ...

    def compute_log_likelihood(self, sequences: StellarSequences) -> np.ndarray:
        """An entry for each EoS. Minus infinity excludes one."""
        ...


@dataclass(frozen=True, eq=False, repr=False)
class ParameterizedSequences(StellarSequences):
    """What a term receives that sets `uses_parameters`: also the prior's parameters of each EoS."""

    parameters: Parameters


def attach_parameters(
    sequences: StellarSequences, parameters: Parameters | None
) -> StellarSequences:
    if not parameters:
        return sequences
    solved = {x.name: getattr(sequences, x.name) for x in fields(sequences) if x.init}
    return ParameterizedSequences(**solved, parameters=parameters)


class SourceMatch(NamedTuple):
    """The star of each EoS that is nearest to a source. A merger stands for its heavier star."""

    chi_squared: np.ndarray
    central_density: np.ndarray
    mass: np.ndarray
    radius: np.ndarray


class SourceTerm(LikelihoodTerm, Protocol):
    """The term of an observed star or merger."""

    def match(self, sequences: StellarSequences) -> SourceMatch: ...


def build_match(
    sequences: StellarSequences, chi_squared: np.ndarray, positions: np.ndarray
) -> SourceMatch:
    """An EoS with no star at all is infinitely far from the source."""
    star = (sequences.evaluate(quantity, positions) for quantity in SourceMatch._fields[1:])
    return SourceMatch(np.where(np.isnan(positions), np.inf, chi_squared), *star)


def compute_required_rtol(relative_error: float) -> float:
    return min(max(_SIGMA_FRACTION * relative_error, _MIN_RTOL), BATCH_RTOL)


def select_rtol(terms: Iterable[LikelihoodTerm]) -> float:
    return min((getattr(term, "rtol", BATCH_RTOL) for term in terms), default=BATCH_RTOL)
