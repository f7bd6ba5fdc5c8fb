"""The central densities of a sequence: an initial grid for one EoS, and its refinement.

Both write the LOG_ETA, CENTRAL_DENSITY and IS_CORNER of the next stars to solve into the rows of
`grid`, in rising order, and give their number.
"""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.eos.segments import DENSITY, ETA
from eos_tov.solver.cubic import estimate_error
from eos_tov.solver.nodes import (
    CENTRAL_DENSITY,
    IS_CORNER,
    IS_RESOLVED,
    LOG_ETA,
    LOG_MASS,
    MASS,
    compute_density_at_log_eta,
    compute_log_eta_at_density,
)

_SOFT_SLOPE = 0.05  # d ln eta / d ln n below which matter acts as a jump; it is usually near 1
_MIN_JUMP = 2e-3  # in ln n
_FIRST_OFFSET = 1e-3  # in ln eta, of the first star past a jump
_ETA_PER_MASS = 0.1  # a star of mass M and a radius under 25 km has a central eta over this times M
_MIN_WIDTH = 1e-7  # in ln eta
_FAILURE_WIDTH = 0.01  # in ln eta, to which the edge of the solvable stars is located
_MAX_PARTS = 4
_TINY = 1e-300


@device_function
def _append(grid: np.ndarray, count: int, log_eta: float, density: float, is_corner: bool) -> int:
    if count > 0 and log_eta < grid[count - 1, LOG_ETA] + _MIN_WIDTH:
        if is_corner:
            grid[count - 1, IS_CORNER] = 1.0
        return count
    if count == grid.shape[0]:
        return count
    grid[count, LOG_ETA], grid[count, CENTRAL_DENSITY] = log_eta, density
    grid[count, IS_CORNER] = 1.0 if is_corner else 0.0
    return count + 1


@device_function
def _is_soft(table: np.ndarray, row: int) -> bool:
    if not 0 < row < table.shape[0]:
        return False
    rise = table[row, DENSITY] / table[row - 1, DENSITY] - 1.0
    return rise > _MIN_JUMP and table[row, ETA] <= (1.0 + _SOFT_SLOPE * rise) * table[row - 1, ETA]


@device_function
def fill_initial_grid(
    table: np.ndarray, low: float, high: float, min_mass: float, spacing: float, grid: np.ndarray
) -> int:
    """Even in ln eta, with a corner at each end of a jump and a graded run of stars past it.

    `low` and `high` bound the central density. Stars move to nearby segment edges, where the solver
    ends a step anyway.
    """
    here, end = compute_log_eta_at_density(table, low), compute_log_eta_at_density(table, high)
    start = min(math.log(_ETA_PER_MASS * min_mass + _TINY), end - 1.0)
    if start > here:
        here, low = start, compute_density_at_log_eta(table, start)
    count, step, row = _append(grid, 0, here, low, False), spacing, 0
    while here < end and count < grid.shape[0] - 1:
        target, density, is_corner = here + step, math.nan, False
        farthest, nearest = here + 1.3 * step, here + 0.6 * step
        while row < table.shape[0] - 1 and not is_corner:
            edge = math.log(table[row, ETA] + _TINY)
            if edge >= min(farthest, end):
                break
            is_corner = edge >= here and _is_soft(table, row) != _is_soft(table, row + 1)
            row += 1
            if is_corner or (edge > nearest and math.isnan(density)):
                target, density = edge, table[row - 1, DENSITY]
                farthest = here + step
        if not is_corner and target + 0.3 * step > end:
            break
        if math.isnan(density):
            density = compute_density_at_log_eta(table, target)
        count = _append(grid, count, target, density, is_corner)
        here, step = target, min(3.0 * step, spacing)
        if is_corner and not _is_soft(table, row):
            step = _FIRST_OFFSET
    return _append(grid, count, end, high, False)


@device_function
def _count_parts(
    nodes: np.ndarray, count: int, interval: int, min_mass: float, tolerance: float
) -> int:
    """How many parts an interval needs to meet the tolerance."""
    width = nodes[interval + 1, LOG_ETA] - nodes[interval, LOG_ETA]
    before, left = nodes[max(interval - 1, 0), MASS], nodes[interval, MASS]
    right, after = nodes[interval + 1, MASS], nodes[min(interval + 2, count - 1), MASS]
    if math.isnan(left + right):
        ends_branch = min_mass < left > before or min_mass < right < after
        return _MAX_PARTS if ends_branch and width > _FAILURE_WIDTH else 1
    is_rising, is_falling = before <= left < right <= after, before >= left > right >= after
    if width < tolerance or (max(left, right) < min_mass and (is_rising or is_falling)):
        return 1
    if is_falling:  # unstable: it only has to be clear that no branch hides here
        change = nodes[interval, LOG_MASS] - nodes[interval + 1, LOG_MASS]
        tolerance = max(tolerance, 0.02 * change)
    ratio = min(estimate_error(nodes, count, interval) / tolerance, 1e6)
    return 1 if ratio <= 1.0 else min(_MAX_PARTS, 1 + int((1.5 * ratio) ** 0.3))


@device_function
def refine_grid(
    table: np.ndarray,
    low: float,
    nodes: np.ndarray,
    count: int,
    min_mass: float,
    tolerance: float,
    grid: np.ndarray,
) -> int:
    """Split the intervals whose interpolation error is over the tolerance."""
    added = 0
    for interval in range(-1, count - 1):
        right = nodes[interval + 1, LOG_ETA]
        if interval < 0:  # go lower, unless the sequence is seen to rise through min_mass
            if count > 1 and nodes[0, MASS] < min(min_mass, nodes[1, MASS]):
                continue
            depth = right - compute_log_eta_at_density(table, low)
            parts, left = 5 if depth > _FAILURE_WIDTH else 1, right - min(1.0, 1.25 * depth)
        elif nodes[interval, IS_RESOLVED]:
            continue
        else:
            parts = _count_parts(nodes, count, interval, min_mass, tolerance)
            left, nodes[interval, IS_RESOLVED] = nodes[interval, LOG_ETA], parts == 1
        for i in range(1, parts):
            log_eta = left + (right - left) * i / parts
            added = _append(grid, added, log_eta, compute_density_at_log_eta(table, log_eta), False)
    return added
