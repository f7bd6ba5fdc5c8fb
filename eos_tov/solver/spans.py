"""Cuts the stable branches of one sequence into spans, and counts the points that they need."""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.solver.backend import Array
from eos_tov.solver.branches import find_branch, locate_extremum
from eos_tov.solver.cubic import fit_cubics, measure_deviation
from eos_tov.solver.nodes import CHORD_COUNT, LOG_ETA, MASS, compute_density_at_log_eta
from eos_tov.solver.scan_stages import BRANCH_COUNT, NODE_COUNT, TOLERANCE, ScanState

# The columns of a branch or a span: its ends as fractional node indices, and its masses.
START, STOP, LOW, HIGH, WEIGHT, SPAN_FIELDS = range(6)
MAX_MASS, MAX_MASS_DENSITY, DENSEST_STABLE_CENTER, SUMMARY_FIELDS = range(4)
SPAN_COUNT, POINT_COUNT, SIZE_FIELDS = range(3)

_CHORD_TOLERANCE = 0.7  # of the scan's
_MAX_CHORDS = 64  # in one interval


class SpanPlan(NamedTuple):
    branches: Array  # (n_eos, capacity, SPAN_FIELDS)
    spans: Array  # the same
    sizes: Array  # (SIZE_FIELDS, n_eos)
    summary: Array  # (SUMMARY_FIELDS, n_eos)
    min_mass: float


@device_function
def _locate_branches(state: ScanState, eos: int, plan: SpanPlan) -> None:
    nodes, count, branches = state.nodes[eos], state.counters[NODE_COUNT, eos], plan.branches[eos]
    max_mass = max_mass_density = density = math.nan
    last = 0
    for branch in range(state.counters[BRANCH_COUNT, eos]):
        first, last = find_branch(nodes, count, last)
        stop = mass = math.nan
        for side in range(2):
            stop, mass = locate_extremum(nodes, count, last if side else first, 2.0 * side - 1.0)
            branches[branch, START + side] = stop
            branches[branch, LOW + side] = max(mass, plan.min_mass)
        node = int(math.ceil(stop))  # noqa: RUF046 (a float in CUDA)
        below, above = nodes[node - 1, LOG_ETA], nodes[node, LOG_ETA]
        log_eta = above - (node - stop) * (above - below)
        density = compute_density_at_log_eta(state.tables[eos], log_eta)
        if not mass < max_mass:
            max_mass, max_mass_density = mass, density
    plan.summary[MAX_MASS, eos], plan.summary[MAX_MASS_DENSITY, eos] = max_mass, max_mass_density
    plan.summary[DENSEST_STABLE_CENTER, eos] = density


@device_function
def _find_next_cut(branches: np.ndarray, branch_count: int, mass: float) -> tuple[float, int]:
    """The next mass at which a branch starts or ends, and the number of branches up to there."""
    cut, twin_count = math.inf, 0
    for branch in range(branch_count):
        low, high = branches[branch, LOW], branches[branch, HIGH]
        if low > mass:
            cut = min(cut, low)
        elif high > mass:
            cut, twin_count = min(cut, high), twin_count + 1
    return cut, twin_count


@device_function
def _count_chords(nodes: np.ndarray, count: int, interval: int, tolerance: float) -> int:
    """A chord of width h misses by h^2 / 8 times the second derivative, which peaks at an end."""
    (m, r, tidal), worst = fit_cubics(nodes, count, interval), 0.0
    for x in (0.15, 0.85):
        dm = m[1] + x * (2.0 * m[2] + 3.0 * x * m[3])
        dr = r[1] + x * (2.0 * r[2] + 3.0 * x * r[3])
        # Chords are straight in M and R, not in their logarithms.
        error = (
            0.25 * m[2] + 0.75 * x * m[3] + 0.125 * dm * dm,
            0.25 * r[2] + 0.75 * x * r[3] + 0.125 * dr * dr,
            0.25 * tidal[2] + 0.75 * x * tidal[3],
        )
        worst = max(worst, measure_deviation(nodes, interval, error))
    return 1 + int(min(math.sqrt(worst / tolerance), _MAX_CHORDS))


@device_function
def plan_spans(state: ScanState, eos: int, plan: SpanPlan) -> None:
    """Cut branches where a sibling starts or ends, and set the CHORD_COUNT of their intervals."""
    _locate_branches(state, eos, plan)
    nodes, count = state.nodes[eos], state.counters[NODE_COUNT, eos]
    branches, branch_count = plan.branches[eos], state.counters[BRANCH_COUNT, eos]
    tolerance, span_count, point_count = _CHORD_TOLERANCE * state.limits[TOLERANCE, eos], 0, 0
    for branch in range(branch_count):
        start, stop, low = branches[branch, START], branches[branch, STOP], branches[branch, LOW]
        while low < branches[branch, HIGH] and start < stop:
            high, twin_count = _find_next_cut(branches, branch_count, low)
            while int(start) + 1 < stop and nodes[int(start) + 1, MASS] < low:
                start = int(start) + 1.0
            end = int(start)
            while end < stop and not (end > start and nodes[end, MASS] > high):
                nodes[end, CHORD_COUNT] = chord_count = _count_chords(nodes, count, end, tolerance)
                point_count, end = point_count + chord_count, end + 1
            span = plan.spans[eos, span_count]
            span[START], span[STOP], span[LOW], span[HIGH] = start, min(stop, end), low, high
            span[WEIGHT] = 1.0 / twin_count
            span_count, point_count, low = span_count + 1, point_count + 1, high
    plan.sizes[SPAN_COUNT, eos], plan.sizes[POINT_COUNT, eos] = span_count, point_count
