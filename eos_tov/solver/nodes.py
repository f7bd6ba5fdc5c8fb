"""The solved stars of one sequence, as the rows of a (capacity, NODE_FIELDS) array.

They are sorted by the parameter t = ln eta at the center. In it a density jump has no width, and
M(t) is continuous. It has a corner there, which no stencil crosses.
"""

import math

import numpy as np

from eos_tov.compiled import device_function, stack_kernel
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import (
    ETA,
    compute_density,
    compute_eta,
    find_row,
    read_segment,
    search_rows,
)

# A grid holds the stars that are to be solved next, and has only these columns.
LOG_ETA, CENTRAL_DENSITY, IS_CORNER, MASS, RADIUS, LAMBDA, STATUS, GRID_FIELDS = range(8)
LOG_MASS, LOG_RADIUS, LOG_LAMBDA = range(7, 10)
# These describe the interval after the node.
IS_RESOLVED, IS_STABLE, CHORD_COUNT, NODE_FIELDS = range(10, 14)

STENCIL_REACH = 3  # the nodes on either side of an interval on which its error estimate depends


@device_function
def compute_density_at_log_eta(table: np.ndarray, log_eta: float) -> float:
    """The lowest density with this eta: of a jump, its bottom."""
    eta = min(math.exp(log_eta), table[table.shape[0] - 1, ETA])
    segment = read_segment(table, search_rows(table, ETA, eta))
    return min(compute_density(segment, eta), segment.density)


@device_function
def compute_log_eta_at_density(table: np.ndarray, density: float) -> float:
    return math.log(compute_eta(read_segment(table, find_row(table, density)), density))


@stack_kernel
def _convert_log_eta(tables: np.ndarray, log_eta: np.ndarray, density: np.ndarray) -> None:
    for eos in range(len(tables)):
        for star in range(log_eta.shape[1]):
            value = log_eta[eos, star]
            if not math.isnan(value):
                density[eos, star] = compute_density_at_log_eta(tables[eos], value)


def compute_central_density(eos: EquationOfState, log_eta: np.ndarray) -> np.ndarray:
    """For an entry or a row of `log_eta` for each EoS. NaN stays NaN."""
    rows = np.ascontiguousarray(log_eta if log_eta.ndim == 2 else log_eta[:, None])
    density = np.full(rows.shape, np.nan)
    _convert_log_eta(eos.tables, rows, density)
    return density.reshape(log_eta.shape)


@device_function
def merge_stars(nodes: np.ndarray, count: int, grid: np.ndarray, star_count: int) -> None:
    """Insert a grid's solved stars in order, from the back. Intervals near them are unresolved."""
    old = count - 1
    for star in range(star_count - 1, -1, -1):
        while old >= 0 and nodes[old, LOG_ETA] > grid[star, LOG_ETA]:
            for field in range(IS_RESOLVED + 1):
                nodes[old + star + 1, field] = nodes[old, field]
            old -= 1
        node = old + star + 1
        for field in range(GRID_FIELDS):
            nodes[node, field] = grid[star, field]
        for field in range(3):
            nodes[node, LOG_MASS + field] = math.log(grid[star, MASS + field])
        for later in range(node, min(node + STENCIL_REACH + 1, count + star_count)):
            nodes[later, IS_RESOLVED] = 0.0
        for earlier in range(max(old - STENCIL_REACH, 0), old + 1):
            nodes[earlier, IS_RESOLVED] = 0.0
