"""Integration of one star with its own steps, for a GPU thread or for a profile."""

import math
from typing import Any, NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.eos.segments import compute_density, find_row, read_segment
from eos_tov.solver.equations import ONE, ZERO, State
from eos_tov.solver.status import Status
from eos_tov.solver.step_control import (
    MAX_STEPS,
    Point,
    adapt_step_size,
    choose_end_eta,
    compute_max_step,
    find_next_segment,
    get_segment_bottom,
    is_resolved_in_float32,
    limit_first_step,
    locate_center,
)
from eos_tov.solver.stepping import (
    compute_rhs_at_point,
    finalize_star,
    finish_step,
    is_well_conditioned,
    plan_step,
    start_star,
    take_stage,
)

STEP_HISTORY_FIELDS = 8
_MAX_FLOAT32_STEPS = 1000  # beyond one for each segment: more are a sign of rounding noise


class RecordedStep(NamedTuple):
    row: int  # of the segment table
    start: Point
    end: Point
    state: State  # at `end`


@device_function
def _record_step(entry: np.ndarray, row: int, start: Point, end: Point, state: State) -> None:
    entry[0] = row
    entry[1], entry[2] = start
    entry[3], entry[4] = end
    entry[5], entry[6], entry[7] = state


@device_function
def read_step(entry: np.ndarray) -> RecordedStep:
    start, end = Point(entry[1], entry[2]), Point(entry[3], entry[4])
    return RecordedStep(int(entry[0]), start, end, State(entry[5], entry[6], entry[7]))


@device_function
def integrate_star(
    table: np.ndarray, center: Point, step_size: float, rtol: float, step_history: Any
) -> tuple[int, State]:
    """Integrate to the surface, or until ill-conditioned. `step_size` bounds the first step.

    Return the step count, which is zero if the integration fails, and the final state. Each step
    is recorded in `step_history`, unless that is None; a full history is a failure. The arguments'
    float type is that of the integration.
    """
    row, current = find_next_segment(table, find_row(table, center.density), center)
    central_eta, step_count = current.eta, 0
    zero = ZERO * central_eta
    state = derivative = State(zero, zero, zero)
    is_float32 = table.itemsize == 4
    for _ in range(len(table) + _MAX_FLOAT32_STEPS if is_float32 else MAX_STEPS):
        if row < 0 or not is_well_conditioned(state, central_eta, current.eta):
            return step_count, state
        segment = read_segment(table, row)
        step_size = min(step_size, compute_max_step(current, central_eta, rtol))
        if step_count == 0:
            step_size = limit_first_step(segment, current, step_size)
        end = get_segment_bottom(table, row)
        eta = choose_end_eta(current.eta, end.eta, step_size)
        if eta == current.eta or (is_float32 and not is_resolved_in_float32(segment)):
            break  # rounding errors exceed the tolerance
        if eta != end.eta:
            end = Point(eta, compute_density(segment, eta))
        step = plan_step(segment, current, end)
        if current.eta == central_eta:
            state, derivative = start_star(segment, current, step)
        total, k = take_stage(state, state, derivative, step.stages[0])
        total, k = take_stage(state, total, k, step.stages[1])
        total, k = take_stage(state, total, k, step.stages[2])
        total, k, quartic_error = finish_step(total, derivative, k, ONE / central_eta, step)
        accepted, step_size = adapt_step_size(current.eta - end.eta, quartic_error, rtol, step_size)
        if accepted:
            if step_history is not None:
                if step_count == len(step_history):
                    break
                _record_step(step_history[step_count], row, current, end, total)
            state, derivative, step_count = total, k, step_count + 1
            row, current = find_next_segment(table, row, end)
            if row >= 0 and current.density != end.density:
                derivative = compute_rhs_at_point(read_segment(table, row), current, state)
    return 0, state


@device_function
def attempt_star(
    table: np.ndarray, working_table: np.ndarray, density: float, rtol: float
) -> tuple[int, tuple[float, float, float]]:
    """A Status code, and mass, radius and Lambda.

    `working_table` is `table` in the precision of the integration. The center and the surface are
    evaluated in float64.
    """
    status, center = locate_center(table, density)
    if status != Status.OK.value:
        return status, (math.nan, math.nan, math.nan)
    cast = working_table.dtype.type
    start = Point(cast(center.eta), cast(density))
    step_count, (u, w, z) = integrate_star(working_table, start, start.eta, cast(rtol), None)
    surface = State(np.float64(u), np.float64(w), np.float64(z))
    return finalize_star(step_count > 0, surface, center.eta)


@device_function
def solve_star(
    table: np.ndarray, working_table: np.ndarray, density: float, rtol: float
) -> tuple[int, tuple[float, float, float]]:
    """As attempt_star, but a star that float32 cannot resolve is solved again in float64."""
    status, observables = attempt_star(table, working_table, density, rtol)
    if status == Status.NOT_CONVERGED.value:
        return attempt_star(table, table, density, rtol)
    return status, observables
