"""The backward pass: the discrete adjoint of the recorded RK4 steps.

It gives the gradients of ln M, ln R and ln Lambda by the coordinates of the segment table.
"""

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.derivatives.coordinates import (
    BOTTOM_ETA,
    EXPONENT,
    LOG_POTENTIAL,
    LOG_RHO,
    ROW_SIZE,
    SIGMA,
    TOP_ETA,
    differentiate_log_rho,
)
from eos_tov.derivatives.dual import seed_variables, unpack_dual
from eos_tov.derivatives.forward import (
    DENSITY,
    DH,
    ENERGY,
    ETA,
    LANES,
    OFFSETS,
    PRESSURE,
    ROW,
    STAGE_POINTS,
    STAGES,
    STAR_COUNT,
    WEIGHTS,
    Tape,
    add_scaled,
    load_state,
    pad_to_vectors,
    read_series_inputs,
    store_state,
)
from eos_tov.derivatives.stages import (
    END,
    INPUTS,
    OUTPUTS,
    STAGE,
    START,
    load_increment_cotangent,
    reverse_stage,
    unpack_state,
)
from eos_tov.derivatives.step_inputs import (
    CS2,
    CS2_GROWTH,
    INPUT_COUNT,
    START_ETA,
    differentiate_inputs,
    differentiate_sound_speed,
)
from eos_tov.eos.segments import Segment, read_segment
from eos_tov.solver.equations import State, compute_initial_conditions
from eos_tov.solver.step_control import Point, get_segment_bottom

_JUMP_MARGIN = 1e-6  # a center whose relative density differs more from its point's is in a jump


@device_function
def add_weighted_rows(target: np.ndarray, factors: tuple, rows: np.ndarray, count: int) -> None:
    """Add factors[i] times row i of the flat `rows`, each of OUTPUTS entries, for `count` stars."""
    for lane in range(pad_to_vectors(count)):
        total = load_state(target, lane)
        for index in range(len(factors)):
            total = add_scaled(total, factors[index], load_state(rows, lane + index * OUTPUTS))
        store_state(target, lane, total)


@device_function
def _contract(cotangent: State, duals: tuple, index: int) -> float:
    return (
        cotangent.u * duals[0][index]
        + cotangent.w * duals[1][index]
        + cotangent.z * duals[2][index]
    )


@device_function
def _reverse_center(
    segment: Segment,
    bottom_eta: float,
    tape: Tape,
    step: int,
    lane: int,
    density: float,
    lanes: np.ndarray,
    inputs: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """The first stage of a star, which is the series at its center, and the shift of that center.

    The center moves with the step, and is then shifted back to its fixed rho. The gradient by
    ln rho there is also that by ln mu_s at a fixed density.
    """
    point = Point(tape.points[step, 0, ETA], tape.points[step, 0, DENSITY])
    values = read_series_inputs(segment, tape, step)
    dh, fraction = values[-1], (point.eta - bottom_eta) / (segment.eta - bottom_eta)
    differentiate_sound_speed(segment, point.eta, fraction, inputs)
    start, derivative = compute_initial_conditions(*seed_variables(values))
    k, w, z = unpack_state(derivative), unpack_dual(start.w), unpack_dual(start.z)
    log_rho = differentiate_log_rho(segment, point)
    is_in_jump = abs(density - point.density) > _JUMP_MARGIN * density
    first = ROW_SIZE * tape.steps[step, ROW]
    for observable in range(3):
        at, output = OUTPUTS * observable + lane, LANES * observable + lane
        increment = load_increment_cotangent(lanes, at, WEIGHTS[0], OFFSETS[0])
        total, slope = load_state(lanes, START + at), 0.0
        for argument, index in enumerate((ENERGY, PRESSURE, CS2, CS2_GROWTH, DH)):
            i = argument + 1
            cotangent = dh * _contract(increment, k, i) + total.w * w[i] + total.z * z[i]
            cotangent += _contract(increment, k, 0) if index == DH else 0.0
            slope += cotangent * inputs[index, START_ETA]
            for column in range(START_ETA):
                gradient[first + column, output] += cotangent * inputs[index, column]
        for index in range(3, INPUT_COUNT):
            slope += lanes[INPUTS + OUTPUTS * index + output] * inputs[index, START_ETA]
        by_log_rho = 0.0 if is_in_jump else slope / log_rho.x
        shift = by_log_rho * log_rho.x * (1.0 - fraction)
        gradient[first + BOTTOM_ETA, output] -= shift
        gradient[first + TOP_ETA, output] += shift
        gradient[first + LOG_RHO, output] -= by_log_rho
        gradient[first + SIGMA, output] -= by_log_rho * log_rho.sigma
        gradient[first + EXPONENT, output] -= by_log_rho * log_rho.exponent
        gradient[-1, output] = by_log_rho
        for offset in END, STAGE, START:
            store_state(lanes, offset + at, State(0.0, 0.0, 0.0))


@device_function
def reverse_steps(
    table: np.ndarray,
    centers: np.ndarray,
    tape: Tape,
    step_count: int,
    first_row: int,
    lanes: np.ndarray,
    inputs: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Fill `gradient`, (coordinates + 1, OUTPUTS), from the surface's cotangents in `lanes`.

    It is left incomplete below `first_row`, where the caller's tangents are zero.
    """
    gradient[:] = 0.0
    for step in range(step_count - 1, -1, -1):
        row, count = tape.steps[step, ROW], tape.steps[step, STAR_COUNT]
        active_count = tape.steps[step - 1, STAR_COUNT] if step > 0 else 0
        segment, bottom_eta = read_segment(table, row), get_segment_bottom(table, row).eta
        needs_inputs = row >= first_row or active_count < count
        if needs_inputs:
            differentiate_inputs(segment, bottom_eta, tape, step, inputs)
        for i in range(3 * OUTPUTS):
            lanes[END + i] = lanes[START + i]
        for stage in range(STAGES - 1, -1, -1):
            for lane in range(active_count, count if stage == 0 else 0):
                density = centers[lane, 1]
                _reverse_center(
                    segment, bottom_eta, tape, step, lane, density, lanes, inputs, gradient
                )
            reverse_stage(lanes, count if stage else active_count, count, tape, step, stage)
            if needs_inputs and stage % 2:
                source, target = lanes[INPUTS:], lanes[INPUTS + 3 * OUTPUTS * STAGE_POINTS[stage] :]
                for i in range(3 * OUTPUTS):
                    target[i] = source[i]
        for column in range(START_ETA if needs_inputs else 0):
            c = inputs[:, column]
            factors = c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8]
            add_weighted_rows(gradient[ROW_SIZE * row + column], factors, lanes[INPUTS:], count)
    for output in range(OUTPUTS):
        gradient[LOG_POTENTIAL, output] = gradient[-1, output]
