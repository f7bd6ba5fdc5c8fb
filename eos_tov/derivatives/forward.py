"""The forward pass: RK4 for stars that share their steps, with a record of every stage.

The solver's error estimate bounds the error of values, but not that of derivatives. So these steps
follow from the rates at which the state and the matter change, and `resolution` scales them all.
"""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.eos.segments import (
    Segment,
    compute_density,
    compute_energy_and_pressure,
    compute_sigma,
    compute_sound_speed_squared,
    find_row,
    read_segment,
)
from eos_tov.solver.equations import State, compute_initial_conditions, compute_tov_rhs
from eos_tov.solver.step_control import Point, find_next_segment, get_segment_bottom, has_reached

LANES = 32
STAGES = 4
# Of each RK4 stage: its weight, its point (start, middle or end), and the next stage's offset.
WEIGHTS, STAGE_POINTS, OFFSETS = (1 / 6, 1 / 3, 1 / 3, 1 / 6), (0, 1, 1, 2), (0.5, 0.5, 1.0, 0.0)
# The fields of a point of a step. DH is the step in h, as (eta_end - eta_start) / (1 + eta).
DH, ENERGY, PRESSURE, ETA, DENSITY, POINT_FIELDS = range(6)
ROW, STAR_COUNT = range(2)
# Offsets into the lanes. Constant ones let LLVM prove that no fields alias.
STATE, _TOTAL, _DERIVATIVE, _CENTRAL_ETA, _RATE = (LANES * i for i in (0, 3, 6, 9, 10))
BUFFER_SIZE = 11 * LANES

_VECTOR_WIDTH = 8
_MAX_STRETCH = 1.25
# Bounds on a step, in units of `resolution`: over the depth, over eta at a center, and over sigma.
_DEPTH_GROWTH, _FIRST_STEP, _MATTER_FACTOR = 6.0, 0.45, 2.0
# n eta, in fm^-3. A denser center is a small part of its star, and does not hide the envelope.
_MAX_CENTRAL_WEIGHT = 0.03
_RADIAL_FACTOR, _CORE_FACTOR = 1.3, 8.0  # on the rates of `_evaluate_rates`


class Tape(NamedTuple):
    """The record of a forward pass."""

    steps: np.ndarray  # (capacity, 2): ROW and STAR_COUNT, the number of stars that have started
    points: np.ndarray  # (capacity, 3, POINT_FIELDS)
    states: np.ndarray  # (capacity * STAGES, 3 * LANES)


@device_function
def locate_fields(offset: int, stride: int) -> tuple:
    """Three unsigned indices. Numba's test for a negative one can keep a loop from vectorizing."""
    return np.uint64(offset), np.uint64(offset + stride), np.uint64(offset + 2 * stride)


@device_function
def load_state(lanes: np.ndarray, offset: int) -> State:
    u, w, z = locate_fields(offset, LANES)
    return State(lanes[u], lanes[w], lanes[z])


@device_function
def store_state(lanes: np.ndarray, offset: int, state: State) -> None:
    u, w, z = locate_fields(offset, LANES)
    lanes[u], lanes[w], lanes[z] = state


@device_function
def add_scaled(state: State, factor: float, other: State) -> State:
    return State(state.u + factor * other.u, state.w + factor * other.w, state.z + factor * other.z)


@device_function
def pad_to_vectors(star_count: int) -> int:
    return (star_count + _VECTOR_WIDTH - 1) // _VECTOR_WIDTH * _VECTOR_WIDTH


@device_function
def read_series_inputs(segment: Segment, tape: Tape, step: int) -> tuple[float, ...]:
    """The arguments of `compute_initial_conditions` for a star that starts with this step."""
    points = tape.points
    cs2 = compute_sound_speed_squared(segment, points[step, 0, ETA])
    growth = segment.exponent / cs2 - 1.0
    return points[step, 0, ENERGY], points[step, 0, PRESSURE], cs2, growth, points[step, 0, DH]


@device_function
def _evaluate_rates(lanes: np.ndarray, count: int, segment: Segment, current: Point) -> float:
    """Store each state's derivative. Return the largest rate of change, per unit of eta.

    To the weighted rate of ln u it adds that of ln D. Outside a small, denser core, dw/dh departs
    from that of a regular center, and the state varies on the scale of the depth.
    """
    cast = lanes.dtype.type
    e, p = compute_energy_and_pressure(segment, current.eta, current.density)
    regular_slope = cast(0.2 * (e + p) / compute_sound_speed_squared(segment, current.eta))
    for lane in range(pad_to_vectors(count)):
        state, central_eta = load_state(lanes, STATE + lane), lanes[_CENTRAL_ETA + lane]
        k, depth = compute_tov_rhs(state, cast(e), cast(p)), central_eta - cast(current.eta)
        store_state(lanes, _DERIVATIVE + lane, k)
        inverse_d = cast(1) / (state.w + cast(p))
        irregularity = min(abs(k.w), abs(k.w - regular_slope)) * inverse_d
        rate = abs(k.w) * inverse_d - cast(_RADIAL_FACTOR) * k.u * depth / (state.u * central_eta)
        lanes[_RATE + lane] = max(rate, math.sqrt(cast(_CORE_FACTOR) * irregularity / depth))
    rate = lanes.dtype.type(0)
    for lane in range(count):
        rate = lanes[_RATE + lane] if lanes[_RATE + lane] > rate else rate
    return rate


@device_function
def _take_step(lanes: np.ndarray, count: int, tape: Tape, step: int) -> None:
    cast, width, states = lanes.dtype.type, pad_to_vectors(count), tape.states
    record = states[STAGES * step]
    for lane in range(width):
        store_state(record, lane, load_state(lanes, STATE + lane))
        store_state(lanes, _TOTAL + lane, load_state(lanes, STATE + lane))
    for stage in range(STAGES - 1):
        dh, point = tape.points[step, STAGE_POINTS[stage], DH], STAGE_POINTS[stage + 1]
        weight, offset = cast(WEIGHTS[stage] * dh), cast(OFFSETS[stage] * dh)
        e, p = cast(tape.points[step, point, ENERGY]), cast(tape.points[step, point, PRESSURE])
        record = states[STAGES * step + stage + 1]
        for lane in range(width):
            k = load_state(lanes, _DERIVATIVE + lane)
            total = add_scaled(load_state(lanes, _TOTAL + lane), weight, k)
            state = add_scaled(load_state(lanes, STATE + lane), offset, k)
            store_state(lanes, _TOTAL + lane, total)
            store_state(record, lane, state)
            store_state(lanes, _DERIVATIVE + lane, compute_tov_rhs(state, e, p))
    weight = cast(WEIGHTS[-1] * tape.points[step, 2, DH])
    for lane in range(width):
        total, k = load_state(lanes, _TOTAL + lane), load_state(lanes, _DERIVATIVE + lane)
        store_state(lanes, STATE + lane, add_scaled(total, weight, k))


@device_function
def _record_points(segment: Segment, start: Point, end: Point, tape: Tape, step: int) -> None:
    eta = 0.5 * (start.eta + end.eta)
    for index, point in enumerate((start, Point(eta, compute_density(segment, eta)), end)):
        e, p = compute_energy_and_pressure(segment, point.eta, point.density)
        tape.points[step, index, DH] = (end.eta - start.eta) / (1.0 + point.eta)
        tape.points[step, index, ENERGY], tape.points[step, index, PRESSURE] = e, p
        tape.points[step, index, ETA], tape.points[step, index, DENSITY] = point


@device_function
def record_stars(
    table: np.ndarray, centers: np.ndarray, resolution: float, lanes: np.ndarray, tape: Tape
) -> int:
    """Integrate from `centers`, rows of eta and n by descending eta, to the surface.

    Return the number of steps, or zero if they exceed the capacity of `tape`.
    """
    current = Point(centers[0, 0], centers[0, 1])
    row, count, center = find_row(table, current.density), 0, current
    lanes[:] = math.nan
    for step in range(len(tape.steps)):
        row, current = find_next_segment(table, row, current)
        if row < 0:
            return step
        segment, stop = read_segment(table, row), get_segment_bottom(table, row)
        rate: float = np.float64(_evaluate_rates(lanes, count, segment, current))
        if count > 0:  # near a center, perturbations decay on the scale of the depth
            rate = max(rate, 1.0 / (_DEPTH_GROWTH * (center.eta - current.eta)))
        active_count = count
        while count < len(centers) and has_reached(current, centers[count, 0]):
            center, lanes[_CENTRAL_ETA + count] = current, current.eta
            rate, count = max(rate, 1.0 / (_FIRST_STEP * current.eta)), count + 1
        if count < len(centers) and centers[count, 0] > stop.eta:
            stop = Point(centers[count, 0], centers[count, 1])
        # Simpson's rule for the mass errs by (width / sigma)^4, weighted by this matter's mass.
        sigma = compute_sigma(segment, current.eta)
        weight = current.density * min(sigma, current.eta)
        weight /= min(center.density * center.eta, _MAX_CENTRAL_WEIGHT)
        matter_rate = (1.0 + abs(segment.exponent)) / (_MATTER_FACTOR * sigma)
        rate = max(rate, math.sqrt(math.sqrt(weight)) * matter_rate)

        width, distance = resolution / rate, current.eta - stop.eta
        if distance > _MAX_STRETCH * width:
            eta = current.eta - min(width, 0.5 * distance)
            stop = Point(eta, compute_density(segment, eta))
        tape.steps[step, ROW], tape.steps[step, STAR_COUNT] = row, count
        _record_points(segment, current, stop, tape, step)
        for lane in range(active_count, count):
            state, k = compute_initial_conditions(*read_series_inputs(segment, tape, step))
            store_state(lanes, STATE + lane, state)
            store_state(lanes, _DERIVATIVE + lane, k)
        _take_step(lanes, count, tape, step)
        current = stop
    return 0
