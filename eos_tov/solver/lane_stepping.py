"""One RK4 step of many blocks of stars.

Each part of the step is a loop over all blocks, so that the CPU overlaps their dependency chains.
The loops that divide are software-pipelined: they start the next block's divisions first.
"""

import math
from typing import Any

from eos_tov.compiled import device_function
from eos_tov.solver.equations import State, complete_tov_rhs, compute_quotients, select
from eos_tov.solver.lanes import BLOCKS, GROUP_BLOCKS, Lanes
from eos_tov.solver.simd import pin_value, sum_lanes
from eos_tov.solver.simd_buffers import load_block, load_lane, store_block
from eos_tov.solver.stepping import Step, advance_state, estimate_squared_error, is_well_conditioned


@device_function
def _load_step(steps: Any, block: int) -> Step:
    return load_lane(steps, block % BLOCKS // GROUP_BLOCKS)


@device_function
def _start_divisions(state: State, p: float) -> tuple[State, Any]:
    inverse_ud, ud_over_b = compute_quotients(state, p)
    return state, (pin_value(inverse_ud), pin_value(ud_over_b))


@device_function
def _begin_stage(lanes: Lanes, entry: int, index: int) -> tuple[State, Any]:
    block = lanes.blocks[entry]
    stage, k = _load_step(lanes.steps, block).stages[index], load_block(lanes.derivatives, block)
    if index > 0:
        k = load_block(lanes.slopes, 3 * entry + index - 1)
    state = advance_state(load_block(lanes.states, block), stage.offset, k)
    return _start_divisions(state, stage.p)


@device_function
def _take_stages(lanes: Lanes, block_count: int, index: int) -> None:
    ahead = _begin_stage(lanes, 0, index)
    for entry in range(block_count):
        (state, quotients), ahead = ahead, _begin_stage(lanes, entry + 1, index)
        stage = _load_step(lanes.steps, lanes.blocks[entry]).stages[index]
        k = complete_tov_rhs(state, quotients, stage.e, stage.p)
        store_block(lanes.slopes, 3 * entry + index, k)


@device_function
def _pin_state(state: State) -> State:
    return State(pin_value(state.u), pin_value(state.w), pin_value(state.z))


@device_function
def _sum_stages(lanes: Lanes, entry: int) -> None:
    """By compensated summation (Kahan 1965), which lets float32 reach an rtol of 1e-6."""
    block, slopes = lanes.blocks[entry], lanes.slopes
    step, state = _load_step(lanes.steps, block), load_block(lanes.states, block)
    k1, k4 = load_block(lanes.derivatives, block), load_block(slopes, 3 * entry + 2)
    k23 = advance_state(load_block(slopes, 3 * entry), 1.0, load_block(slopes, 3 * entry + 1))
    change = advance_state(load_block(lanes.residuals, block), step.stages[0].weight, k1)
    change = advance_state(change, step.stages[1].weight, k23)
    change = _pin_state(advance_state(change, step.last_weight, k4))
    new = _pin_state(advance_state(state, 1.0, change))
    applied = _pin_state(advance_state(new, -1.0, state))
    store_block(lanes.residuals, block ^ BLOCKS, advance_state(change, -1.0, applied))

    central_eta, inverse_central_eta = load_block(lanes.central_etas, block % BLOCKS)
    is_active = is_well_conditioned(state, central_eta, step.start_eta)
    store_block(lanes.states, block ^ BLOCKS, (select(is_active, new.u, math.nan), new.w, new.z))
    # The input of _estimate_errors, where zero marks an inactive lane.
    store_block(lanes.errors, block % BLOCKS, select(is_active, inverse_central_eta, 0.0))


@device_function
def _begin_last_stage(lanes: Lanes, block: int) -> tuple[State, Any]:
    new = load_block(lanes.states, block ^ BLOCKS)
    return _start_divisions(new, _load_step(lanes.steps, block).stages[2].p)


@device_function
def _estimate_errors(lanes: Lanes, entry: int) -> None:
    block = lanes.blocks[entry]
    inverse_central_eta = load_block(lanes.errors, block % BLOCKS)
    error = estimate_squared_error(
        load_block(lanes.states, block ^ BLOCKS),
        load_block(lanes.reciprocals, entry),
        load_block(lanes.derivatives, block),
        load_block(lanes.slopes, 3 * entry + 2),
        load_block(lanes.derivatives, block ^ BLOCKS),
        inverse_central_eta,
        _load_step(lanes.steps, block),
    )
    store_block(lanes.errors, block % BLOCKS, select(inverse_central_eta == 0.0, 0.0, error))


@device_function
def attempt_steps(lanes: Lanes, block_count: int) -> None:
    """Step the first `block_count` of `lanes.blocks`."""
    lanes.blocks[block_count] = lanes.blocks[0]  # what the pipeline reads past the end
    _take_stages(lanes, block_count, 0)
    _take_stages(lanes, block_count, 1)
    _take_stages(lanes, block_count, 2)
    for entry in range(block_count):
        _sum_stages(lanes, entry)
    ahead = _begin_last_stage(lanes, lanes.blocks[0])
    for entry in range(block_count):
        block, (new, quotients) = lanes.blocks[entry], ahead
        ahead = _begin_last_stage(lanes, lanes.blocks[entry + 1])
        stage = _load_step(lanes.steps, block).stages[2]
        k5 = complete_tov_rhs(new, quotients, stage.e, stage.p)
        store_block(lanes.derivatives, block ^ BLOCKS, k5)
        store_block(lanes.reciprocals, entry, quotients[0])
    for entry in range(block_count):
        _estimate_errors(lanes, entry)


@device_function
def sum_quartic_errors(errors: Any, group_index: int) -> float:
    error = load_block(errors, group_index * GROUP_BLOCKS)
    total = error * error
    for offset in range(1, GROUP_BLOCKS):
        error = load_block(errors, group_index * GROUP_BLOCKS + offset)
        total += error * error
    return sum_lanes(total)
