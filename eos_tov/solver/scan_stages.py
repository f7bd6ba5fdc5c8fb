"""The stages of a scan, each for one EoS. The stars of the grid are solved between them."""

import math
from typing import NamedTuple

from eos_tov.compiled import device_function
from eos_tov.eos.matter import compute_causal_limit
from eos_tov.eos.segments import DENSITY, ETA
from eos_tov.solver.backend import Array
from eos_tov.solver.branches import label_branches
from eos_tov.solver.features import has_jump, has_narrow_feature
from eos_tov.solver.grid import fill_initial_grid, refine_grid
from eos_tov.solver.nodes import merge_stars

MIN_TOLERANCE = 1e-6  # of the interpolation
NODE_COUNT, PENDING_COUNT, BRANCH_COUNT, IS_NARROW, COUNTER_FIELDS = range(5)
LOWEST_DENSITY, CAUSAL_LIMIT, TOLERANCE, LIMIT_FIELDS = range(4)

_SAFETY = 0.5  # on the tolerance, for the error of the error estimate
_ABOVE_SURFACE = 1 + 1e-4
_INTRICATE_FACTOR = 0.1  # on the chords' tolerance, for an EoS with a jump or several branches


class ScanState(NamedTuple):
    tables: Array
    grids: Array  # (n_eos, width, GRID_FIELDS)
    nodes: Array  # (n_eos, capacity, NODE_FIELDS)
    counters: Array  # (COUNTER_FIELDS, n_eos)
    limits: Array  # (LIMIT_FIELDS, n_eos)


class ScanSettings(NamedTuple):
    min_density: float
    min_mass: float
    max_sound_speed: float  # over c
    rounding: float  # of the tables
    tolerance: float = 0.0
    spacing: float = 0.0  # of the initial grid, in ln eta
    is_repeat: bool = False  # only the EoSs with a narrow feature are scanned
    is_last_round: bool = False


@device_function
def start_scan(state: ScanState, eos: int, settings: ScanSettings) -> None:
    """An invalid EoS gets no star."""
    table, counters, limits = state.tables[eos], state.counters, state.limits
    if settings.is_repeat and not counters[IS_NARROW, eos]:
        return
    for field in range(COUNTER_FIELDS):
        counters[field, eos] = 0
    top, low, row = table[table.shape[0] - 1, DENSITY], settings.min_density, 0
    while row < table.shape[0] and table[row, ETA] <= 0.0:  # the surface of self-bound matter
        low, row = max(low, _ABOVE_SURFACE * table[row, DENSITY]), row + 1
    max_cs2 = settings.max_sound_speed * settings.max_sound_speed
    limit = compute_causal_limit(table, settings.rounding, max_cs2)
    limits[LOWEST_DENSITY, eos], limits[CAUSAL_LIMIT, eos] = low, limit
    limits[TOLERANCE, eos] = settings.tolerance
    if math.isfinite(table[table.shape[0] - 1, ETA]) and low < min(top, limit):
        counters[PENDING_COUNT, eos] = fill_initial_grid(
            table, low, min(top, limit), settings.min_mass, settings.spacing, state.grids[eos]
        )


@device_function
def _classify_sequence(state: ScanState, eos: int) -> None:
    """Find the branches. With a jump or several of them, do so again at a tighter tolerance."""
    nodes, counters, count = state.nodes[eos], state.counters, state.counters[NODE_COUNT, eos]
    for attempt in range(2):
        tolerance = state.limits[TOLERANCE, eos]
        counters[BRANCH_COUNT, eos] = label_branches(nodes, count, tolerance)
        if attempt or not (counters[BRANCH_COUNT, eos] > 1 or has_jump(nodes, count)):
            break
        # Later branches have flat ends, where a chord's error in M is large beside the range of M.
        state.limits[TOLERANCE, eos] = max(_INTRICATE_FACTOR * tolerance, MIN_TOLERANCE)
        counters[IS_NARROW, eos] = has_narrow_feature(nodes, count)


@device_function
def continue_scan(state: ScanState, eos: int, settings: ScanSettings) -> None:
    """Take in the solved stars, and choose the next. Once there are none, find the branches."""
    nodes, grid, counters = state.nodes[eos], state.grids[eos], state.counters
    count, added = counters[NODE_COUNT, eos], counters[PENDING_COUNT, eos]
    if added == 0:
        return
    merge_stars(nodes, count, grid, added)
    count, added = count + added, 0
    if not settings.is_last_round:
        low, tolerance = state.limits[LOWEST_DENSITY, eos], _SAFETY * settings.tolerance
        added = refine_grid(
            state.tables[eos], low, nodes, count, settings.min_mass, tolerance, grid
        )
    counters[NODE_COUNT, eos], counters[PENDING_COUNT, eos] = count, added
    if added == 0:
        _classify_sequence(state, eos)
