"""The builder of every stellar sequence: stars on a grid that adapts to each EoS."""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.defaults import BATCH_RTOL
from eos_tov.eos.model import EquationOfState
from eos_tov.solver.backend import CPU, Array, Backend
from eos_tov.solver.nodes import GRID_FIELDS, IS_STABLE, NODE_FIELDS
from eos_tov.solver.scan_stages import (
    COUNTER_FIELDS,
    LIMIT_FIELDS,
    MIN_TOLERANCE,
    NODE_COUNT,
    PENDING_COUNT,
    TOLERANCE,
    ScanSettings,
    ScanState,
    continue_scan,
    start_scan,
)
from eos_tov.solver.stars import check_rtol

MIN_DENSITY = 0.01  # fm^-3: far below the center of the lightest neutron star
_SPACING = 0.13  # in ln eta, at BATCH_RTOL
_LOG_ETA_RANGE = 16.0  # the widest that the initial grid has room for
_SPARE_STARS = 64  # in a grid, for the corners and the graded runs past them
_AT_END = 0.995  # of the last density: a maximum this near is a matter of interpolation
_MAX_ROUNDS = 40


class Scan(NamedTuple):
    """Stable branches are ordered by EoS and then by density. Their ends are node indices."""

    nodes: np.ndarray  # (n_eos, NODE_FIELDS, capacity)
    counts: np.ndarray  # of nodes
    eos_index: np.ndarray  # of each branch, as are the next two
    first: np.ndarray
    last: np.ndarray
    tolerance: np.ndarray  # of each EoS's interpolation


def is_at_end(eos: EquationOfState, central_density: np.ndarray) -> np.ndarray:
    """Whether each member's star is so near the end of its EoS that the mass may rise further."""
    densities = np.column_stack([central_density, _AT_END * eos.max_density])
    pressure = eos.pressure(densities)  # which, unlike the density, ignores a final jump
    return pressure[:, 0] >= pressure[:, 1] * (1 - 1e-9)


def _reserve_nodes(backend: Backend, state: ScanState, node_count: int) -> ScanState:
    """Capacities are powers of two, so that a backend that keeps its buffers needs few."""
    if node_count <= state.nodes.shape[1]:
        return state
    capacity = 1 << (2 * node_count).bit_length()
    nodes = backend.allocate(f"nodes {capacity}", (len(state.tables), capacity, NODE_FIELDS))
    backend.copy(state.nodes, nodes)
    return state._replace(nodes=nodes)


def _run_rounds(
    backend: Backend, state: ScanState, settings: ScanSettings, rtol: float
) -> tuple[ScanState, bool]:
    """Scan at one tolerance. Also gives whether any EoS has a narrow feature."""
    tolerance, count = max(rtol, MIN_TOLERANCE), len(state.tables)
    spacing = _SPACING * (tolerance / BATCH_RTOL) ** 0.25
    shape = count, int(_LOG_ETA_RANGE / spacing) + _SPARE_STARS, GRID_FIELDS
    state = state._replace(grids=backend.allocate("grids", shape))
    settings = settings._replace(tolerance=tolerance, spacing=spacing)
    backend.run(start_scan, count, state, settings)
    for round_index in range(_MAX_ROUNDS + 1):
        node_count, width, _, is_narrow = backend.find_maxima(state.counters)
        if width == 0:
            break
        state = _reserve_nodes(backend, state, node_count + width)
        backend.solve_grids(state.tables, state.grids, state.counters[PENDING_COUNT], width, rtol)
        settings = settings._replace(is_last_round=round_index == _MAX_ROUNDS - 1)
        backend.run(continue_scan, count, state, settings)
    return state, bool(is_narrow)


def limit_rtol(rtol: float) -> float:
    """A looser tolerance than BATCH_RTOL could lose a branch."""
    return min(check_rtol(rtol), BATCH_RTOL)


def run_scan(backend: Backend, tables: Array, settings: ScanSettings, rtol: float) -> ScanState:
    """Solve a batch until a cubic through the stars above `min_mass` meets `rtol`.

    An EoS with a jump or with several branches is solved again at the tightest tolerance if it may
    have a very narrow one.
    """
    rtol, count = limit_rtol(rtol), len(tables)
    state = ScanState(
        tables,
        None,
        backend.allocate("nodes 0", (count, 0, NODE_FIELDS)),
        backend.allocate("counters", (COUNTER_FIELDS, count), np.int64),
        backend.allocate("limits", (LIMIT_FIELDS, count)),
    )
    state, is_narrow = _run_rounds(backend, state, settings, rtol)
    if is_narrow and rtol > MIN_TOLERANCE:
        state, _ = _run_rounds(backend, state, settings._replace(is_repeat=True), MIN_TOLERANCE)
    return state


def scan_sequences(eos: EquationOfState, *, rtol: float, min_density: float = MIN_DENSITY) -> Scan:
    """Every star from `min_density` to the end of each EoS, causal or not."""
    state = run_scan(CPU, eos.tables, ScanSettings(float(min_density), 0.0, math.inf, 0.0), rtol)
    counts = state.counters[NODE_COUNT]
    nodes = state.nodes[:, : counts.max(initial=0)].swapaxes(1, 2)
    is_stable = (np.arange(nodes.shape[2]) < counts[:, None]) & (nodes[:, IS_STABLE] == 1)
    eos_index, ends = np.nonzero(np.diff(is_stable, prepend=False))
    return Scan(nodes, counts, eos_index[::2], ends[::2], ends[1::2], state.limits[TOLERANCE])
