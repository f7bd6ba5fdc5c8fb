"""The adjoint of one RK4 stage, for every star and observable at once."""

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.derivatives.dual import seed_variables, unpack_dual
from eos_tov.derivatives.forward import (
    DH,
    ENERGY,
    LANES,
    OFFSETS,
    PRESSURE,
    STAGE_POINTS,
    STAGES,
    WEIGHTS,
    Tape,
    add_scaled,
    load_state,
    locate_fields,
    pad_to_vectors,
    store_state,
)
from eos_tov.derivatives.step_inputs import INPUT_COUNT
from eos_tov.solver.equations import State, compute_tov_rhs

OUTPUTS = 3 * LANES  # each observable of each star
# Offsets into the lanes. The first three are cotangents of a state, with u, w and z for each
# observable in turn: at the end of the step, of a stage, and at its start. INPUTS holds those of
# the step's inputs.
END, STAGE, START, _STATE, INPUTS = (OUTPUTS * i for i in (0, 3, 6, 9, 10))
BUFFER_SIZE = INPUTS + INPUT_COUNT * OUTPUTS

# A lane with no star has zero cotangents and this state, whose derivatives are finite.
_IDLE_STATE = State(0.25, 1.0, 0.0)


@device_function
def unpack_state(state: State) -> tuple:
    return unpack_dual(state.u), unpack_dual(state.w), unpack_dual(state.z)


@device_function
def load_increment_cotangent(lanes: np.ndarray, at: int, weight: float, offset: float) -> State:
    """That of dh times a stage's derivative, which enters the new state and the next stage."""
    new = load_state(lanes, END + at)
    scaled = State(weight * new.u, weight * new.w, weight * new.z)
    return add_scaled(scaled, offset, load_state(lanes, STAGE + at))


@device_function
def _reverse_observable(
    lanes: np.ndarray, lane: int, observable: int, k: tuple, factors: tuple
) -> None:
    weight, offset, dh, kept = factors
    at, output = OUTPUTS * observable + lane, INPUTS + LANES * observable + lane
    u, w, z = load_increment_cotangent(lanes, at, weight, offset)
    has_tides = observable == 2  # neither M nor R depends on z

    def contract(index: int) -> float:
        total = u * k[0][index] + w * k[1][index]
        return total + z * k[2][index] if has_tides else total

    stage, start = locate_fields(STAGE + at, LANES), locate_fields(START + at, LANES)
    by_u, by_w = dh * contract(1), dh * contract(2)
    lanes[stage[0]], lanes[stage[1]] = by_u, by_w
    lanes[start[0]] += by_u
    lanes[start[1]] += by_w
    if has_tides:
        lanes[stage[2]] = by_z = dh * z * k[2][3]
        lanes[start[2]] += by_z
    by_dh, by_e, by_p = locate_fields(output, OUTPUTS)
    lanes[by_dh] = kept * lanes[by_dh] + contract(0)
    lanes[by_e] = kept * lanes[by_e] + dh * contract(4)
    lanes[by_p] = kept * lanes[by_p] + dh * contract(5)


@device_function
def reverse_stage(
    lanes: np.ndarray, count: int, width: int, tape: Tape, step: int, stage: int
) -> None:
    """For `count` stars in `width` lanes. The inputs' cotangents land in the first point's rows."""
    cast, point = lanes.dtype.type, STAGE_POINTS[stage]
    dh, kept = cast(tape.points[step, point, DH]), cast(stage == 1)  # two stages share the middle
    factors = cast(WEIGHTS[stage]), cast(OFFSETS[stage]), dh, kept
    matter = cast(tape.points[step, point, ENERGY]), cast(tape.points[step, point, PRESSURE])
    # LLVM vectorizes the main loop only if it reads one array.
    record = tape.states[STAGES * step + stage]
    for lane in range(pad_to_vectors(width)):
        store_state(lanes, _STATE + lane, load_state(record, lane))
    for lane in range(count, pad_to_vectors(width)):
        store_state(lanes, _STATE + lane, _IDLE_STATE)
    for lane in range(pad_to_vectors(width)):
        state = load_state(lanes, _STATE + lane)
        u, w, z, e, p = seed_variables((state.u, state.w, state.z, matter[0], matter[1]))
        k = unpack_state(compute_tov_rhs(State(u, w, z), e, p))
        _reverse_observable(lanes, lane, 0, k, factors)
        _reverse_observable(lanes, lane, 1, k, factors)
        _reverse_observable(lanes, lane, 2, k, factors)
