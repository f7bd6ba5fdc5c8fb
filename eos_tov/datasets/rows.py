"""From solved stars to the rows of a dataset. The CPU and the GPU run these same stages."""

from typing import NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.eos.matter import compute_causal_limit, compute_matter, compute_segment_matter
from eos_tov.eos.segments import DENSITY, EXPONENT, read_segment
from eos_tov.solver.backend import Array
from eos_tov.solver.stability import label_sequence
from eos_tov.solver.status import Status

KEPT, KEPT_WITH_ACAUSAL_STAR, BELOW_MASS_CUT, SOLVER_FAILED, OUTCOME_COUNT = range(5)


class SolvedDraws(NamedTuple):
    """A chunk before the mass cut. classify_draw fills the last three."""

    tables: Array
    stars: Array  # (3, n_eos, n_stars): mass, radius and Lambda
    status: Array
    density: Array  # one row
    intervals: Array  # (n_eos, n_stars - 1): whether the sequence is stable there
    causal_limit: Array
    outcome: Array


class Cuts(NamedTuple):
    rtol: float
    mass_cut: float
    example: Array  # of the float type in which masses are stored, and so compared


class KeptDraws(NamedTuple):
    draws: SolvedDraws
    indices: Array  # of the draw in each row


class Columns(NamedTuple):
    """The kept rows, under their names in the file."""

    pressure: Array
    energy_density: Array
    mass: Array
    radius: Array
    tidal_deformability: Array
    status: Array
    stable: Array
    causal: Array
    max_mass_is_lower_bound: Array


@device_function
def _is_stable(intervals: Array, star: int) -> bool:
    return intervals[max(star - 1, 0)] and intervals[min(star, len(intervals) - 1)]


@device_function
def classify_draw(draws: SolvedDraws, eos: int, cuts: Cuts) -> None:
    rtol, mass_cut, example = cuts
    table, mass, intervals = draws.tables[eos], draws.stars[0, eos], draws.intervals[eos]
    label_sequence(mass, draws.stars[1, eos], rtol, intervals)
    draws.causal_limit[eos] = causal_limit = compute_causal_limit(table, 0.0, 1.0)
    is_solved, reaches_cut, has_acausal_star = True, mass_cut == 0.0, False
    for star in range(len(mass)):
        density = draws.density[0, star]
        if draws.status[eos, star] > Status.ILL_CONDITIONED.value:
            # Self-bound matter has no pressure, and so no star, up to its surface density.
            is_solved &= compute_matter(table, density)[0] == 0.0
        if np.float64(example.dtype.type(mass[star])) >= mass_cut:
            reaches_cut = True
        has_acausal_star |= density > causal_limit and _is_stable(intervals, star)
    outcome = KEPT_WITH_ACAUSAL_STAR if has_acausal_star else KEPT
    draws.outcome[eos] = (
        (outcome if reaches_cut else BELOW_MASS_CUT) if is_solved else SOLVER_FAILED
    )


@device_function
def fill_row(columns: Columns, row: int, kept: KeptDraws) -> None:
    draws, eos = kept.draws, kept.indices[row]
    table, intervals, segment_row = draws.tables[eos], draws.intervals[eos], 0
    for star in range(draws.density.shape[1]):
        density = draws.density[0, star]
        while segment_row < len(table) - 1 and table[segment_row, DENSITY] < density:
            segment_row += 1
        matter = compute_segment_matter(read_segment(table, segment_row), density)
        columns.pressure[row, star], columns.energy_density[row, star], _ = matter
        columns.mass[row, star] = draws.stars[0, eos, star]
        columns.radius[row, star] = draws.stars[1, eos, star]
        columns.tidal_deformability[row, star] = draws.stars[2, eos, star]
        columns.status[row, star] = draws.status[eos, star]
        columns.stable[row, star] = _is_stable(intervals, star)
        columns.causal[row, star] = density <= draws.causal_limit[eos]
    columns.max_mass_is_lower_bound[row] = intervals[len(intervals) - 1]


@device_function
def read_gamma(kept: KeptDraws, row: int, first_segment: int, column: int) -> float:
    return 1.0 + kept.draws.tables[kept.indices[row], first_segment + column, EXPONENT]
