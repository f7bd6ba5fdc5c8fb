"""The product of the terms and the mass prior, for a batch of EoSs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, overload

import numpy as np

from eos_tov import defaults
from eos_tov.blocks import run_in_blocks
from eos_tov.eos.model import EquationOfState, check_valid_eos
from eos_tov.errors import require
from eos_tov.likelihood.applicability import check_applicable
from eos_tov.likelihood.batches import GpuSolver, Solved, SolvedBatch
from eos_tov.likelihood.groups import (
    DeviceTerm,
    TermGroup,
    build_inputs,
    group_terms,
)
from eos_tov.likelihood.mass_priors import (
    POPULATION,
    UNIFORM_TO_MMAX,
    MassPrior,
    compute_uniform_log_density,
    normalize_mass_prior,
)
from eos_tov.likelihood.registry import build_source_terms, build_theory_terms
from eos_tov.likelihood.symmetry_energy import SymmetryEnergyTerm
from eos_tov.likelihood.term import LikelihoodTerm, attach_parameters, select_rtol
from eos_tov.likelihood.user_terms import evaluate_user_term, is_builtin
from eos_tov.observations.mergers import compute_component_masses
from eos_tov.observations.model import Observations
from eos_tov.priors.base import Parameters
from eos_tov.solver.backend import CPU
from eos_tov.solver.device import check_device
from eos_tov.solver.lookups import measure_mass_ranges
from eos_tov.solver.sequences import StellarSequences, solve_sequences


def check_terms(terms: Iterable[LikelihoodTerm]) -> tuple[LikelihoodTerm, ...]:
    require(isinstance(terms, Iterable), "`terms` must be a list of likelihood terms.")
    terms = tuple(terms)
    for term in terms:
        name = getattr(term, "name", None)
        require(
            isinstance(name, str) and name and callable(getattr(term, "compute_log_likelihood", 0)),
            f"{term!r:.80} is no likelihood term: it needs a `name` and a method "
            "compute_log_likelihood(sequences).",
        )
        require(not isinstance(term, type), f"the term {name!r} is a class. Pass an instance.")
    return terms


def check_min_mass(observations: Observations, min_mass: float) -> None:
    for row in observations.stars:
        require(
            row.mass + row.mass_err_plus >= min_mass,
            f"{row.name} has {row.mass:g} Msun, and no star may be under {min_mass:g}. Lower "
            "`min_mass`, or leave the star out.",
        )
    for merger in observations.mergers:
        # Among hundreds of mergers, noise takes some q several errors too low.
        q = min(merger.mass_ratio + 4 * (merger.mass_ratio_errors[1] or 0), 1)
        lighter = compute_component_masses(merger.chirp_mass, q)[1]
        require(
            lighter >= min_mass,
            f"{merger.name} has a star of {lighter:.2f} Msun, and none may be under {min_mass:g}. "
            "Lower `min_mass`.",
        )


@dataclass(frozen=True)
class Likelihood:
    terms: Sequence[LikelihoodTerm]
    mass_prior: str
    min_mass: float
    rtol: float

    def __post_init__(self) -> None:
        for name, count in Counter(self.names).items():
            require(count == 1, f"{count} terms are named {name!r}. Give each a name of its own.")
        for term in self.terms if self.mass_prior == POPULATION else ():
            require(
                is_builtin(term) or not getattr(term, "star_count", 0),
                f"the term {term.name!r} integrates over masses itself, so a population cannot "
                'weight them. Use `mass_prior="flat"` or `mass_prior="uniform-to-mmax"`.',
            )

    @cached_property
    def star_counts(self) -> np.ndarray:
        return np.array([getattr(term, "star_count", 0) for term in self.terms])

    @cached_property
    def groups(self) -> list[TermGroup]:
        return group_terms(self.terms)

    @cached_property
    def host_terms(self) -> dict[int, LikelihoodTerm]:
        """Those that are no device functions, by their column."""
        return {i: x for i, x in enumerate(self.terms) if not isinstance(x, DeviceTerm)}

    @cached_property
    def gpu(self) -> GpuSolver:
        return GpuSolver(self.terms, self.min_mass, self.rtol)

    @cached_property
    def masses(self) -> MassPrior:
        counts = self.star_counts.tolist()
        return MassPrior(self.mass_prior, has_stars=1 in counts, has_mergers=2 in counts)

    @property
    def names(self) -> list[str]:
        return [term.name for term in self.terms]

    @property
    def dimension(self) -> int:
        """The number of unit Gaussians that the mass prior adds to the EoS's latent."""
        return len(self.masses.hyperpriors)

    @cached_property
    def uses_parameters(self) -> bool:
        return any(getattr(term, "uses_parameters", False) for term in self.terms)

    def solve(self, eos: EquationOfState, parameters: Parameters | None = None) -> StellarSequences:
        sequences = solve_sequences(eos, min_mass=self.min_mass, rtol=self.rtol)
        return attach_parameters(sequences, parameters)

    def wrap(self, solved: Solved) -> SolvedBatch:
        if isinstance(solved, SolvedBatch):
            return solved
        parameters = getattr(solved, "parameters", {})
        return SolvedBatch(CPU, self.groups, build_inputs(solved), parameters, lambda: solved)

    def evaluate_terms(self, sequences: Solved, latent: np.ndarray | None = None) -> np.ndarray:
        """(EoSs, terms), each with the prior of its masses. `latent` is that prior's."""
        backend, groups, inputs, parameters, get_sequences = self.wrap(sequences)
        out, lines = np.empty((len(inputs.tables), len(self.terms))), inputs.polylines
        population = {} if latent is None else self.masses.compute_parameters(latent)
        star_lines, merger_populations = self.masses.compute_mass_weights(
            backend, lines, population
        )
        inputs = inputs._replace(merger_populations=merger_populations)
        for group in groups:
            own = inputs._replace(polylines=star_lines) if group.star_count == 1 else inputs
            out[:, group.columns] = backend.download(group.evaluate(backend, own))
        for column, term in self.host_terms.items():
            if isinstance(term, SymmetryEnergyTerm):
                out[:, column] = term.evaluate_parameters(parameters)
            else:
                out[:, column] = evaluate_user_term(term, get_sequences())
        if self.mass_prior == UNIFORM_TO_MMAX:
            log_density = compute_uniform_log_density(measure_mass_ranges(backend, lines))
            out += np.where(self.star_counts, log_density[:, None], 0.0) * self.star_counts
        return out

    def remove_floors(self, values: np.ndarray) -> np.ndarray:
        """Minus infinity where a term gave its `log_floor`, which stands for zero likelihood."""
        floors = np.array([getattr(term, "log_floor", -np.inf) for term in self.terms])
        return np.where(values <= floors + 1e-6, -np.inf, values)

    def evaluate(
        self,
        eos: EquationOfState,
        parameters: Parameters | None = None,
        latent: np.ndarray | None = None,
        device: str = "cpu",
    ) -> np.ndarray:
        """The same for a batch of EoSs. An invalid member has minus infinity."""
        gpu = self.gpu if check_device(device) == "cuda" else None
        solve, run = (gpu.solve, gpu.run_in_blocks) if gpu else (self.solve, run_in_blocks)
        out, valid = np.full((len(eos), len(self.terms)), -np.inf), np.flatnonzero(eos.is_valid)

        def evaluate_block(rows: slice) -> None:
            own = {name: values[valid[rows]] for name, values in (parameters or {}).items()}
            out[valid[rows]] = self.evaluate_terms(
                solve(eos[valid[rows]], own), None if latent is None else latent[valid[rows]]
            )

        run(evaluate_block, len(valid))
        return out


@overload
def log_likelihood(
    eos: EquationOfState,
    observations: Observations | None = ...,
    *,
    terms: Iterable[LikelihoodTerm] = ...,
    mass_prior: str = ...,
    min_mass: float = ...,
    per_term: Literal[False] = ...,
) -> np.ndarray: ...


@overload
def log_likelihood(
    eos: EquationOfState,
    observations: Observations | None = ...,
    *,
    terms: Iterable[LikelihoodTerm] = ...,
    mass_prior: str = ...,
    min_mass: float = ...,
    per_term: Literal[True],
) -> dict[str, np.ndarray]: ...


def log_likelihood(
    eos: EquationOfState,
    observations: Observations | None = None,
    *,
    terms: Iterable[LikelihoodTerm] = (),
    mass_prior: str = defaults.MASS_PRIOR,
    min_mass: float = defaults.MIN_MASS,
    per_term: bool = False,
) -> np.ndarray | dict[str, np.ndarray]:
    """ln L of one EoS or of each of a batch; with `per_term`, that of each term by its name."""
    check_valid_eos(eos)
    data = Observations(()) if observations is None else observations
    require(
        isinstance(data, Observations), "open the observations with et.load_observations first."
    )
    check_min_mass(data, min_mass)
    check_applicable(data, eos, "`eos`")
    every = [*build_source_terms(data), *build_theory_terms(data), *check_terms(terms)]
    likelihood = Likelihood(every, normalize_mass_prior(mass_prior), min_mass, select_rtol(every))
    require(
        not likelihood.dimension,
        "a population has parameters of its own, so an EoS has no single ln L under it. "
        'et.compare(data, eos=..., mass_prior="population") integrates over them.',
    )
    values, index = likelihood.evaluate(eos[:]), slice(None) if eos.is_batch else 0
    if per_term:
        return dict(zip(likelihood.names, values[index].T, strict=True))
    return np.where(eos[:].is_valid, values.sum(axis=1), -np.inf)[index]
