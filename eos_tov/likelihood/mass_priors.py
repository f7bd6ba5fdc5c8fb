"""The prior of each observed star's mass, given the EoS. Twins share their mass's probability."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from eos_tov.errors import require
from eos_tov.likelihood.population import (
    EDGE_FRACTION,
    FLAT_MERGER_POPULATION,
    MERGER_HYPERPRIORS,
    STAR_HYPERPRIORS,
    Hyperprior,
    build_merger_populations,
)
from eos_tov.likelihood.star_population import apply_star_population
from eos_tov.observations.mergers import compute_component_masses
from eos_tov.observations.model import Observations
from eos_tov.priors.base import Parameters
from eos_tov.priors.variates import compute_normal_cdf, map_to_log_uniform
from eos_tov.solver.backend import CPU, Array, Backend
from eos_tov.solver.polyline import Polylines
from eos_tov.solver.sequences import StellarSequences

FLAT, UNIFORM_TO_MMAX, POPULATION = MASS_PRIORS = ("flat", "uniform-to-mmax", "population")
_STAR_PREFIX, _MERGER_PREFIX = "star_population_", "merger_population_"
_MIN_CATALOG_SIZE = 16
_MAX_OVERLAP = 1.0  # stars within one error of the heaviest, if all were spread evenly


class MassWeights(NamedTuple):
    """A mass prior, up to a factor for each EoS, as the terms of a batch take it."""

    stars: StellarSequences  # whose spans are weighted by the density of single stars
    merger_populations: np.ndarray


def _map_to_hyperprior(fraction: np.ndarray, prior: Hyperprior) -> np.ndarray:
    if prior.is_logarithmic:
        return map_to_log_uniform(fraction, prior[:2])
    return np.minimum(prior.low + (prior.high - prior.low) * fraction, prior.ceiling)


@dataclass(frozen=True)
class MassPrior:
    """A population has parameters for each kind of source that the data hold."""

    name: str
    has_stars: bool
    has_mergers: bool

    @property
    def hyperpriors(self) -> dict[str, Hyperprior]:
        kinds = (
            (_STAR_PREFIX, STAR_HYPERPRIORS if self.has_stars else {}),
            (_MERGER_PREFIX, MERGER_HYPERPRIORS if self.has_mergers else {}),
        )
        named = {prefix + name: x for prefix, priors in kinds for name, x in priors.items()}
        return named if self.name == POPULATION else {}

    def compute_edge_fractions(self, latent: np.ndarray) -> list[np.ndarray]:
        """Of each population: its upper edge over Mmax."""
        return [x for k, x in self.compute_parameters(latent).items() if k.endswith(EDGE_FRACTION)]

    def compute_parameters(self, latent: np.ndarray) -> Parameters:
        """From a unit Gaussian for each of `hyperpriors`."""
        pairs = zip(self.hyperpriors.items(), latent.T, strict=True)
        return {k: _map_to_hyperprior(compute_normal_cdf(x), prior) for (k, prior), x in pairs}

    def compute_mass_weights(
        self, backend: Backend, lines: Polylines, parameters: Parameters
    ) -> tuple[Polylines, Array]:
        """The spans on which single stars lie, and the populations of mergers."""

        def upload(prefix: str, names: Iterable[str]) -> Array:
            return backend.upload(prefix, np.column_stack([parameters[prefix + x] for x in names]))

        star_lines = lines
        if self.name == POPULATION and self.has_stars:
            values = upload(_STAR_PREFIX, STAR_HYPERPRIORS)
            star_lines = apply_star_population(backend, lines, values)
        if self.name == POPULATION and self.has_mergers:
            values = upload(_MERGER_PREFIX, MERGER_HYPERPRIORS)
            return star_lines, build_merger_populations(backend, lines, values)
        return star_lines, backend.upload("merger populations", FLAT_MERGER_POPULATION)

    def apply(self, sequences: StellarSequences, parameters: Parameters) -> MassWeights:
        """`parameters` include those of `compute_parameters`."""
        lines, populations = self.compute_mass_weights(CPU, sequences.polylines, parameters)
        return MassWeights(replace(sequences, polylines=lines), populations)


def compute_uniform_log_density(mass_range: np.ndarray) -> np.ndarray:
    return -np.log(np.where(mass_range > 0, mass_range, np.inf))


def normalize_mass_prior(name: str) -> str:
    key = str(name).lower().replace("_", "-")
    require(
        key in MASS_PRIORS, f"unknown mass prior {name!r}. Choose from {', '.join(MASS_PRIORS)}."
    )
    return key


def has_overlapping_masses(observations: Observations) -> bool:
    """Whether so many masses are uncertain that the flat prior could bias Mmax (Eddington bias)."""
    masses = [(row.mass, row.mass_err_plus) for row in observations.stars]
    for merger in observations.mergers:
        error = merger.mass_ratio_errors[0] if merger.mass_ratio_err else 0.1
        q = np.array([merger.mass_ratio, max(merger.mass_ratio - error, 0.1)])
        central, upper = compute_component_masses(merger.chirp_mass, q)[0]
        masses += [(central, upper - central), (central * q[0], 0.0)]
    if len(masses) - len(observations.mergers) < _MIN_CATALOG_SIZE:
        return False
    mass, error = np.transpose(sorted(masses))
    return len(mass) * np.median(error[-len(mass) // 4 :]) > _MAX_OVERLAP * np.ptp(mass)
