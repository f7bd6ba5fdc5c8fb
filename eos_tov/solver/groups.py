"""Step control for several groups of stars, which advance together to hide each one's latency."""

import math
from typing import Any

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.eos.segments import ETA, read_segment
from eos_tov.solver.lane_planning import plan_steps
from eos_tov.solver.lane_stepping import attempt_steps, sum_quartic_errors
from eos_tov.solver.lanes import BLOCKS, GROUP_BLOCKS, Lanes, StepRequest
from eos_tov.solver.simd import WIDTH
from eos_tov.solver.simd_buffers import load_block, load_lane, store_block, store_lane
from eos_tov.solver.step_control import (
    MAX_STEPS,
    Point,
    adapt_step_size,
    choose_end_eta,
    compute_max_step,
    find_next_segment,
    get_segment_bottom,
    has_reached,
    limit_first_step,
)
from eos_tov.solver.stepping import compute_rhs_at_point

# A step may cross the edges of segments in the crust: below this density in fm^-3, and this
# fraction of the lowest central one. At a kink in the core the error estimate is unreliable.
_CRUST_DENSITY, _CRUST_DENSITY_FRACTION = 0.05, 0.25
_CROSSING_REACH = 0.9  # of the step size, since a kink adds to the error

# The progress of the stars of one EoS, which are sorted densest first.
GROUP_DTYPE = np.dtype(
    [
        ("eos", np.int64),
        ("first_star", np.int64),  # its index in the buffers that have a lane for each star
        ("star_count", np.int64),
        ("active_count", np.int64),  # of stars that have taken a step
        ("started_count", np.int64),  # those, and the stars whose first step is being attempted
        ("first_block", np.int64),  # of the current states
        ("row", np.int64),  # of the segment table; negative at the surface
        ("end_row", np.int64),  # where the attempted step ends
        ("eta", np.float64),
        ("density", np.float64),
        ("step_size", np.float64),
        ("mean_quartic_error", np.float64),
    ]
)


@device_function
def _enter_segment(table: np.ndarray, lanes: Lanes, group: Any) -> None:
    """Move to the row below the current point. A density jump there changes the derivatives."""
    row, current = find_next_segment(table, group.row, Point(group.eta, group.density))
    if row >= 0 and current.density != group.density:
        for offset in range((group.active_count + WIDTH - 1) // WIDTH):
            state = load_block(lanes.states, group.first_block + offset)
            derivative = compute_rhs_at_point(read_segment(table, row), current, state)
            store_block(lanes.derivatives, group.first_block + offset, derivative)
    group.row, group.eta, group.density = row, current.eta, current.density


@device_function
def _find_last_row_in_reach(table: np.ndarray, row: int, lowest_eta: float) -> int:
    """The lowest segment that lies above `lowest_eta` and above any jump, or else `row`."""
    while row > 0 and lowest_eta <= get_segment_bottom(table, row - 1).eta < table[row - 1, ETA]:
        row -= 1
    return row


@device_function
def _request_step(
    table: np.ndarray, lanes: Lanes, group: Any, index: int, rtol: float
) -> StepRequest:
    """Choose the end of the next step, and count the stars that start at its beginning."""
    current, row = Point(group.eta, group.density), group.row
    star, last_star = group.first_star + group.started_count, group.first_star + group.star_count
    while star < last_star and has_reached(current, load_lane(lanes.centers, star).eta):
        store_lane(lanes.centers, star, current)
        star += 1
    group.started_count, lightest = star - group.first_star, load_lane(lanes.centers, star - 1)
    step_size = min(group.step_size, compute_max_step(current, lightest.eta, rtol))
    if group.started_count > group.active_count:
        step_size = limit_first_step(read_segment(table, row), current, step_size)
    if group.active_count > 0:
        center = load_lane(lanes.centers, group.first_star + group.active_count - 1)
        step_size = min(step_size, compute_max_step(current, center.eta, rtol))

    stop, middle_row, end_row = get_segment_bottom(table, row), row, row
    if star < last_star:
        center = load_lane(lanes.centers, star)
        stop = center if center.eta > stop.eta else stop
    elif stop.density < min(_CRUST_DENSITY, _CRUST_DENSITY_FRACTION * lightest.density):
        end_row = _find_last_row_in_reach(table, row, current.eta - _CROSSING_REACH * step_size)
        stop = get_segment_bottom(table, end_row)
        while middle_row > end_row and table[middle_row - 1, ETA] > 0.5 * (current.eta + stop.eta):
            middle_row -= 1
        if end_row < row:
            segments = read_segment(table, middle_row), read_segment(table, end_row)
            store_lane(lanes.crossings, index, segments)
    group.step_size, group.end_row = step_size, end_row
    eta = choose_end_eta(current.eta, stop.eta, step_size)
    return StepRequest(
        read_segment(table, row),
        current,
        Point(eta, stop.density if eta == stop.eta else math.nan),
    )


@device_function
def _conclude_step(group: Any, end: Point, rtol: float) -> None:
    accepted, group.step_size = adapt_step_size(
        group.eta - end.eta, group.mean_quartic_error, rtol, group.step_size
    )
    if accepted:
        group.eta, group.density, group.row = end.eta, end.density, group.end_row
        group.active_count, group.first_block = group.started_count, group.first_block ^ BLOCKS


@device_function
def _start_stars(lanes: Lanes, group: Any, index: int) -> None:
    for star in range(group.active_count, group.started_count):
        (state, derivative), central_eta = load_lane(lanes.seeds, index)
        lane = group.first_block * WIDTH + star
        store_lane(lanes.states, lane, state)
        store_lane(lanes.derivatives, lane, derivative)
        store_lane(lanes.residuals, lane, (0.0, 0.0, 0.0))
        store_lane(lanes.central_etas, group.first_star + star, central_eta)


@device_function
def integrate_groups(tables: np.ndarray, lanes: Lanes, groups: np.ndarray, rtol: float) -> None:
    """Integrate to the surface. A group whose row is not negative afterwards did not converge."""
    for _ in range(MAX_STEPS):
        block_count, has_new_stars, has_open_ends, has_crossings = 0, False, False, False
        for index in range(len(groups)):
            group = groups[index]
            table = tables[group.eos]
            _enter_segment(table, lanes, group)
            if group.row >= 0:
                request = _request_step(table, lanes, group, index, rtol)
                has_crossings |= group.end_row < group.row
                store_lane(lanes.requests, index, request)
                has_new_stars |= group.started_count > group.active_count
                has_open_ends |= not request.end.density >= 0.0
                for offset in range(GROUP_BLOCKS):
                    lanes.blocks[block_count + offset] = group.first_block + offset
                block_count += (group.started_count + WIDTH - 1) // WIDTH
        if block_count == 0:
            return
        plan_steps(lanes, has_new_stars, has_open_ends, has_crossings)
        for index in range(len(groups) if has_new_stars else 0):
            _start_stars(lanes, groups[index], index)
        attempt_steps(lanes, block_count)
        for index in range(len(groups)):  # a loop without branches, so that the sums overlap
            group = groups[index]
            group.mean_quartic_error = sum_quartic_errors(lanes.errors, index) / group.star_count
        for index in range(len(groups)):
            if groups[index].row >= 0:
                _conclude_step(groups[index], load_lane(lanes.ends, index), rtol)
