"""Terms that are device functions, evaluated in groups: one kernel call serves all of a kind."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eos_tov.likelihood.population import FLAT_MERGER_POPULATION
from eos_tov.likelihood.term import SourceMatch, build_match
from eos_tov.solver.backend import CPU, Array, Backend, EntryFunction
from eos_tov.solver.polyline import Polylines
from eos_tov.solver.sequences import StellarSequences

# What a star's function gives: ln L, or the chi^2 or the position of the closest approach.
LOG_LIKELIHOOD, CHI_SQUARED, POSITION = range(3)
NO_TARGETS = np.array([np.inf])

# A term with more data than this forms a group of its own, since stacking copies the data.
_MAX_STACKED_BYTES = 1 << 14

type TermData = tuple[Array, ...]  # each with a leading axis over the terms


class TermInputs(NamedTuple):
    """A batch of EoSs as device functions see it."""

    polylines: Polylines
    max_mass: Array
    max_mass_density: Array
    tables: Array
    rounding: float
    rtol: float
    merger_populations: Array = FLAT_MERGER_POPULATION
    targets: Array = NO_TARGETS  # see `integrate_merger`: one for each EoS, or one for all
    output: int = LOG_LIKELIHOOD


def build_inputs(sequences: StellarSequences) -> TermInputs:
    eos, summary = sequences.eos, (sequences.max_mass, sequences.max_mass_density)
    return TermInputs(
        sequences.polylines, *summary, eos.tables, float(eos.rounding), float(sequences.rtol)
    )


class TermGroup(NamedTuple):
    function: EntryFunction
    prepare: Callable[[Backend, TermInputs, TermData], TermInputs] | None
    star_count: int
    data: TermData
    columns: list[int]  # the index of each term in the likelihood

    def evaluate(self, backend: Backend, inputs: TermInputs) -> Array:
        """(EoSs, terms)."""
        if self.prepare is not None:
            inputs = self.prepare(backend, inputs, self.data)
        out = backend.allocate("terms", (len(inputs.max_mass), len(self.columns)))
        backend.tabulate(self.function, inputs, self.data, out)
        return out


class DeviceTerm:
    """`function(inputs, eos, data, term)` gives ln L, where data[i][term] is `arrays[i]`.

    `prepare`, if set, adds to the inputs what the whole group needs.
    """

    name: str
    function: EntryFunction
    arrays: tuple[np.ndarray, ...]
    star_count = 0
    prepare: Callable[[Backend, TermInputs, TermData], TermInputs] | None = None

    @cached_property
    def group(self) -> TermGroup:
        return group_terms([self])[0]

    def compute_log_likelihood(self, sequences: StellarSequences) -> np.ndarray:
        return self.group.evaluate(CPU, build_inputs(sequences))[:, 0]

    def match(self, sequences: StellarSequences) -> SourceMatch:
        """Of a star whose function gives the closest approach."""
        group, inputs = self.group, build_inputs(sequences)
        outputs = (group.evaluate(CPU, inputs._replace(output=x)) for x in (CHI_SQUARED, POSITION))
        return build_match(sequences, *(x[:, 0] for x in outputs))


def group_terms(terms: Sequence[object], max_bytes: float = _MAX_STACKED_BYTES) -> list[TermGroup]:
    """The device terms among `terms`, by their function and the shapes of their arrays."""
    members: dict[tuple, dict[int, DeviceTerm]] = defaultdict(dict)
    for column, term in enumerate(terms):
        if isinstance(term, DeviceTerm):
            is_large = sum(x.nbytes for x in term.arrays) > max_bytes
            layout = column if is_large else tuple(x.shape for x in term.arrays)
            members[term.function, term.prepare, term.star_count, layout][column] = term
    groups = []
    for (function, prepare, star_count, _), kind in members.items():
        arrays = zip(*(term.arrays for term in kind.values()), strict=True)
        data = (np.stack(x) if len(x) > 1 else x[0].ravel().reshape(1, *x[0].shape) for x in arrays)
        groups.append(TermGroup(function, prepare, star_count, tuple(data), list(kind)))
    return groups
