"""The CPU driver: it sorts stars into groups, locates their centers, and reads their surfaces."""

import math
from typing import Any

import numpy as np

from eos_tov.compiled import device_function, stack_kernel
from eos_tov.eos.segments import DENSITY, find_row, read_segment
from eos_tov.solver.equations import State, compute_surface_observables
from eos_tov.solver.groups import GROUP_DTYPE, integrate_groups
from eos_tov.solver.lane_planning import NO_CROSSING
from eos_tov.solver.lanes import BLOCKS, GROUP_BLOCKS, GROUPS, LANES, Lanes, StepRequest
from eos_tov.solver.simd import WIDTH
from eos_tov.solver.simd_buffers import (
    allocate_array,
    allocate_indices,
    allocate_lanes,
    load_block,
    load_lane,
    store_block,
    store_lane,
)
from eos_tov.solver.simd_math import compute_etas
from eos_tov.solver.status import Status
from eos_tov.solver.step_control import MAX_SHARED_STARS, Point, check_central_density
from eos_tov.solver.stepping import Stage, Step, get_final_status

# Single precision doubles the lanes in a register. Its rounding error accumulates to about 1e-6,
# or to 1e-7 with the compensated summation of this driver.
_MIN_FLOAT32_RTOL, _MIN_COMPENSATED_FLOAT32_RTOL = 5e-5, 1e-6

# Examples of each record, from which the buffers take their layout.
_POINT, _SEGMENT, _STAGE = Point(0.0, 0.0), NO_CROSSING[0], Stage(0.0, 0.0, 0.0, 0.0)
_REQUEST = StepRequest(_SEGMENT, _POINT, _POINT)
_STEP = Step((_STAGE, _STAGE, _STAGE), 0.0, 0.0, 0.0, 0.0)
_NO_STATE = State(math.nan, math.nan, math.nan)
_STATE_LANES, _ENTRIES, _SLOPE_LANES = 2 * LANES, BLOCKS + 1, 3 * (LANES + WIDTH)


def select_precision(rtol: float, *, is_compensated: bool = False) -> np.floating:
    """A zero of the integration's float type. Numba dispatches faster on a value than a type."""
    limit = _MIN_COMPENSATED_FLOAT32_RTOL if is_compensated else _MIN_FLOAT32_RTOL
    return np.float32(0) if rtol >= limit else np.float64(0)


@device_function
def _collect_stars(
    table: np.ndarray,
    density: np.ndarray,
    remaining: int,
    status: np.ndarray,
    stars: Any,
    first: int,
) -> tuple[int, int]:
    """List the last valid stars among the first `remaining` at stars[first], densest first.

    Return their number, and that of the stars that remain.
    """
    count = 0
    while remaining > 0 and count < MAX_SHARED_STARS:
        remaining -= 1
        status[remaining] = check_central_density(table, density[remaining])
        if status[remaining] == Status.OK.value:
            lane = first + count
            while lane > first and density[stars[lane - 1]] < density[remaining]:
                stars[lane] = stars[lane - 1]
                lane -= 1
            stars[lane], count = remaining, count + 1
    return count, remaining


@device_function
def _locate_centers(
    table: np.ndarray, density: np.ndarray, stars: Any, group: Any, queries: Any, centers: Any
) -> None:
    """Fill `centers`, and put the group at the first of them."""
    first = group.first_star
    row = group.row = find_row(table, density[stars[first]])
    for lane in range(group.star_count):
        central_density = density[stars[first + lane]]
        while row > 0 and table[row - 1, DENSITY] >= central_density:
            row -= 1
        store_lane(queries, lane, (read_segment(table, row), central_density))
    for block in range((group.star_count + WIDTH - 1) // WIDTH):
        segment, densities = load_block(queries, block)
        store_block(centers, first // WIDTH + block, (compute_etas(segment, densities), densities))
    group.eta, group.density = load_lane(centers, first)


@device_function
def _reset_group(lanes: Lanes, group: Any) -> None:
    group.active_count = group.started_count = 0
    group.first_block, group.step_size = group.first_star // WIDTH, group.eta
    for block in range(group.first_block, group.first_block + GROUP_BLOCKS):
        store_block(lanes.errors, block, 0.0)
        store_block(lanes.states, block, _NO_STATE)
        store_block(lanes.states, block + BLOCKS, _NO_STATE)


@device_function
def _write_stars(
    lanes: Lanes,
    stars: Any,
    group: Any,
    surfaces: Any,
    out: np.ndarray,
    status: np.ndarray,
) -> None:
    for block in range((group.star_count + WIDTH - 1) // WIDTH):
        store_block(surfaces, block, load_block(lanes.states, group.first_block + block))
        store_block(surfaces, block, compute_surface_observables(load_block(surfaces, block)))
    for lane in range(group.star_count):
        surface = load_lane(lanes.states, group.first_block * WIDTH + lane)
        eos, star = group.eos, stars[group.first_star + lane]
        center = load_lane(lanes.centers, group.first_star + lane)
        status[eos, star] = code = get_final_status(group.row < 0, surface, center.eta)
        if code == Status.OK.value:
            out[0, eos, star], out[1, eos, star], out[2, eos, star] = load_lane(surfaces, lane)


@stack_kernel
def solve_rows(
    precision: Any,
    tables: np.ndarray,
    density: np.ndarray,
    rtol: float,
    out: np.ndarray,
    status: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Fill out[:, eos, star] with mass, radius and Lambda, for the EoSs from start to stop."""
    float64 = 0.0
    lanes = Lanes(
        requests=allocate_lanes(_REQUEST, float64, GROUPS),
        crossings=allocate_lanes(NO_CROSSING, float64, GROUPS),
        ends=allocate_lanes(_POINT, float64, GROUPS),
        steps=allocate_lanes(_STEP, precision, GROUPS),
        seeds=allocate_lanes(((_NO_STATE, _NO_STATE), (0.0, 0.0)), precision, GROUPS),
        centers=allocate_lanes(_POINT, float64, LANES),
        central_etas=allocate_lanes((0.0, 0.0), precision, LANES),
        errors=allocate_lanes(0.0, precision, LANES),
        states=allocate_lanes(_NO_STATE, precision, _STATE_LANES),
        derivatives=allocate_lanes(_NO_STATE, precision, _STATE_LANES),
        residuals=allocate_lanes(_NO_STATE, precision, _STATE_LANES),
        blocks=allocate_indices(_ENTRIES),
        slopes=allocate_lanes(_NO_STATE, precision, _SLOPE_LANES),
        reciprocals=allocate_lanes(0.0, precision, LANES),
    )
    groups, stars = allocate_array(GROUP_DTYPE, GROUPS), allocate_indices(LANES)
    queries = allocate_lanes((_SEGMENT, 0.0), float64, MAX_SHARED_STARS)
    surfaces = allocate_lanes(_NO_STATE, float64, MAX_SHARED_STARS)
    store_block(lanes.crossings, 0, NO_CROSSING)
    eos, remaining = start, density.shape[1]
    while eos < stop:
        group_count = 0
        while eos < stop and group_count < GROUPS:
            table, row, group = tables[eos], density[eos % len(density)], groups[group_count]
            for star in range(remaining if remaining == len(row) else 0):
                out[0, eos, star] = out[1, eos, star] = out[2, eos, star] = math.nan
            first = group_count * MAX_SHARED_STARS
            count, remaining = _collect_stars(table, row, remaining, status[eos], stars, first)
            group.eos, group.first_star, group.star_count = eos, first, count
            if count > 0:
                _locate_centers(table, row, stars, group, queries, lanes.centers)
            while count > 0 and not load_lane(lanes.centers, first + count - 1).eta > 0.0:
                group.star_count = count = count - 1  # below the surface of self-bound matter
                status[eos, stars[first + count]] = Status.OUT_OF_RANGE.value
            if count > 0:
                _reset_group(lanes, group)
                group_count += 1
            if remaining == 0:
                eos, remaining = eos + 1, len(row)
        integrate_groups(tables, lanes, groups[:group_count], rtol)
        for index in range(group_count):
            _write_stars(lanes, stars, groups[index], surfaces, out, status)
