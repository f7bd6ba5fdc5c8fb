"""The built-in terms that a set of observations gives."""

from collections.abc import Callable
from typing import Any

from eos_tov.likelihood.chiral_eft import ChiralEftTerm
from eos_tov.likelihood.mass import MassTerm
from eos_tov.likelihood.mass_radius import MassRadiusTerm
from eos_tov.likelihood.max_mass import MaxMassBoundTerm
from eos_tov.likelihood.merger import MergerTerm
from eos_tov.likelihood.pqcd import PqcdTerm
from eos_tov.likelihood.star import StarTerm
from eos_tov.likelihood.symmetry_energy import SymmetryEnergyTerm
from eos_tov.likelihood.tabulated import TabulatedTerm
from eos_tov.likelihood.term import LikelihoodTerm, SourceTerm
from eos_tov.observations.model import Observation, Observations

# Each takes the observations and the prior.
_THEORY_TERMS: tuple[Callable[[Observations, Any], list[LikelihoodTerm]], ...] = (
    lambda data, _: [] if data.band is None else [ChiralEftTerm(data.band, data.chiral_eft_hard)],
    lambda data, _: [PqcdTerm(data.pqcd_density)] if data.pqcd else [],
    lambda data, prior: [
        SymmetryEnergyTerm(x, prior.compute_symmetry_energy) for x in data.symmetry_energy
    ],
)


def _build_star_term(row: Observation, observations: Observations) -> SourceTerm:
    if row.is_bound:
        return MaxMassBoundTerm(row)
    if not row.is_plain:
        return StarTerm(row)
    if row.name in observations.densities:
        return TabulatedTerm(row, observations.densities[row.name])
    return MassTerm(row) if row.radius is None else MassRadiusTerm(row)


def build_source_terms(observations: Observations) -> list[SourceTerm]:
    """In the order of `observations.names`."""
    stars = [_build_star_term(row, observations) for row in observations.rows]
    return [*stars, *map(MergerTerm, observations.mergers)]


def build_theory_terms(observations: Observations, prior: object = None) -> list[LikelihoodTerm]:
    """Every term must apply to the prior: see `check_applicable`."""
    return [term for build in _THEORY_TERMS for term in build(observations, prior)]
