"""The CPU driver of the derivatives: both passes, and the product with the table's tangents."""

import math
from typing import Any, NamedTuple

import numpy as np

from eos_tov.compiled import device_function, kernel
from eos_tov.derivatives import forward, stages, step_inputs
from eos_tov.derivatives.adjoint import add_weighted_rows, reverse_steps
from eos_tov.derivatives.coordinates import LOG_POTENTIAL, ROW_SIZE
from eos_tov.derivatives.dual import seed_variables, unpack_dual
from eos_tov.derivatives.forward import (
    LANES,
    ROW,
    STAGES,
    STAR_COUNT,
    Tape,
    load_state,
    record_stars,
    store_state,
)
from eos_tov.derivatives.stages import OUTPUTS, START
from eos_tov.solver.equations import State, compute_surface_observables
from eos_tov.solver.status import Status
from eos_tov.solver.step_control import locate_center

_RESOLUTION = 1.5  # over the fourth root of rtol
_REFINEMENT, _MAX_REFINEMENTS = 0.6, 8
# The forward pass must reproduce the solver's M, R and Lambda within these multiples of rtol.
_MAX_DEVIATION = (2.0, 2.0, 20.0)
_INITIAL_CAPACITY, _MAX_CAPACITY = 256, 2**16  # in steps


class StarDerivatives(NamedTuple):
    """The first axis of all but `status` is over M, R and Lambda."""

    values: np.ndarray  # (3, n_eos, stars)
    status: np.ndarray  # (n_eos, stars)
    by_latent: np.ndarray  # (3, n_eos, stars, dimension)
    by_density: np.ndarray  # (3, n_eos, stars)


@device_function
def _allocate_tape(capacity: int, precision: Any) -> Tape:
    return Tape(
        np.empty((capacity, 2), np.int64),
        np.empty((capacity, 3, forward.POINT_FIELDS)),
        np.empty((capacity * STAGES, 3 * LANES), type(precision)),
    )


@device_function
def _seed_cotangents(
    states: np.ndarray, stars: np.ndarray, values: np.ndarray, rtol: float, lanes: np.ndarray
) -> bool:
    """Those of ln M, ln R and ln Lambda, or NaN for a star that deviates from `values`.

    Return whether every star agrees.
    """
    all_agree, lanes[:] = True, 0.0
    for lane in range(len(stars)):
        u, w, z = load_state(states, forward.STATE + lane)
        variables = seed_variables((np.float64(u), np.float64(w), np.float64(z)))
        for index, dual in enumerate(compute_surface_observables(State(*variables))):
            value, by_u, by_w, by_z = unpack_dual(dual)
            agrees = abs(value - values[index, stars[lane]]) <= _MAX_DEVIATION[index] * rtol * value
            scale, all_agree = 1.0 / value if agrees else math.nan, all_agree and agrees
            cotangent = State(scale * by_u, scale * by_w, scale * by_z)
            store_state(lanes, START + OUTPUTS * index + lane, cotangent)
    return all_agree


@device_function
def _find_first_row(tangent: np.ndarray) -> int:
    """The lowest row of the table that depends on an entry of the latent."""
    index = 1
    while index < len(tangent) and tangent[index] == 0.0:
        index += 1
    return (index - 1) // ROW_SIZE


@device_function
def _multiply_tangent(
    gradient: np.ndarray,
    tangent: np.ndarray,
    first_row: int,
    counts: np.ndarray,
    product: np.ndarray,
) -> None:
    """For one entry of the latent. `gradient` is flat, and `counts` stars reach each row."""
    cast = product.dtype.type
    product[:] = 0.0
    add_weighted_rows(product, (cast(tangent[LOG_POTENTIAL]),), gradient, LANES)
    for row in range(first_row, len(counts)):
        first = 1 + ROW_SIZE * row
        t = tangent[first:]
        factors = cast(t[0]), cast(t[1]), cast(t[2]), cast(t[3]), cast(t[4])
        add_weighted_rows(product, factors, gradient[first * OUTPUTS :], counts[row])


@device_function
def _sort_centers(
    table: np.ndarray,
    density: np.ndarray,
    status: np.ndarray,
    centers: np.ndarray,
    stars: np.ndarray,
) -> int:
    """Fill in the points and the indices of the solved stars, densest first. Return their count."""
    count = 0
    for star in range(len(density) - 1, -1, -1):
        if status[star] == Status.OK.value:
            index = count
            while index > 0 and centers[index - 1, 1] < density[star]:
                centers[index, 0], centers[index, 1] = centers[index - 1, 0], centers[index - 1, 1]
                stars[index], index = stars[index - 1], index - 1
            centers[index, 0], centers[index, 1] = locate_center(table, density[star])[1]
            stars[index], count = star, count + 1
    return count


@kernel
def differentiate_rows(
    precision: Any,
    tables: np.ndarray,
    tangents: np.ndarray,
    density: np.ndarray,
    rtol: float,
    out: StarDerivatives,
    first_eos: int,
) -> None:
    float_type, dimension = type(precision), tangents.shape[1]
    tape = _allocate_tape(_INITIAL_CAPACITY, precision)
    states = np.empty(forward.BUFFER_SIZE, float_type)
    lanes = np.zeros(stages.BUFFER_SIZE, float_type)
    inputs = np.empty((step_inputs.INPUT_ROWS, step_inputs.INPUT_COLUMNS), float_type)
    gradient = np.empty((tangents.shape[2] + 1, OUTPUTS), float_type)
    product = np.empty((dimension, OUTPUTS), float_type)
    all_centers, all_stars = np.empty((density.shape[1], 2)), np.empty(density.shape[1], np.int64)
    first_rows, flat_gradient = np.empty(dimension, np.int64), gradient.reshape(-1)
    counts = np.empty(tables.shape[1], np.int64)
    for member in range(len(tangents)):
        eos = first_eos + member
        table, first_row = tables[eos], tables.shape[1]
        count = _sort_centers(table, density[eos], out.status[eos], all_centers, all_stars)
        for entry in range(dimension):
            first_rows[entry] = _find_first_row(tangents[member, entry])
            first_row = min(first_row, first_rows[entry])
        for first in range(0, count, LANES):
            last = min(first + LANES, count)
            centers, stars = all_centers[first:last], all_stars[first:last]
            resolution, refinements, step_count = _RESOLUTION * math.sqrt(math.sqrt(rtol)), 0, 0
            while refinements < _MAX_REFINEMENTS:
                step_count = record_stars(table, centers, resolution, states, tape)
                if step_count == 0 and len(tape.steps) < _MAX_CAPACITY:
                    tape = _allocate_tape(2 * len(tape.steps), precision)
                elif _seed_cotangents(states, stars, out.values[:, eos], rtol, lanes):
                    break
                else:
                    resolution, refinements = resolution * _REFINEMENT, refinements + 1
            reverse_steps(table, centers, tape, step_count, first_row, lanes, inputs, gradient)
            counts[:] = 0
            for step in range(step_count):  # a jump has no steps, and inherits from the row above
                counts[: tape.steps[step, ROW] + 1] = tape.steps[step, STAR_COUNT]
            for entry in range(dimension):
                _multiply_tangent(
                    flat_gradient,
                    tangents[member, entry],
                    first_rows[entry],
                    counts,
                    product[entry],
                )
            for lane in range(len(stars)):
                star = stars[lane]
                for index in range(3):
                    value, output = out.values[index, eos, star], LANES * index + lane
                    slope = gradient[LOG_POTENTIAL, output]
                    if step_count == 0 or math.isnan(slope):
                        out.status[eos, star] = Status.NOT_CONVERGED.value
                    out.by_density[index, eos, star] = value * slope / density[eos, star]
                    for entry in range(dimension):
                        out.by_latent[index, eos, star, entry] = value * product[entry, output]
