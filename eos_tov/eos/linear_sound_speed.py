"""Matter whose cs^2 is linear in n between nodes: d ln mu = cs^2 d ln n, and dP = cs^2 mu dn."""

import math

import numpy as np

from eos_tov.compiled import device_function, kernel
from eos_tov.eos.nodes import extend_to_state
from eos_tov.eos.segments import (
    FIELDS,
    Segment,
    compute_sound_speed_squared,
    compute_top_pressure,
    read_segment,
    write_segment,
)
from eos_tov.eos.spec import extend_constant_sound_speed

_MIN_SPAN = 1e-3  # in ln n: over less, a constant cs^2 is more accurate than a fit
_GRID_EXPONENT = 1.5  # the grid is finest at the bottom, where cs^2 is small and changes fastest


@device_function
def _extend_linearly(below: Segment, top: float, cs2: float, slope: float) -> Segment:
    """`cs2` is the value at the bottom, and `slope` its derivative by n."""
    bottom, width = below.density, top - below.density
    mu, intercept = below.surface_potential * (1.0 + below.eta), cs2 - slope * bottom
    middle_cs2 = cs2 + 0.5 * slope * width
    if width > _MIN_SPAN * bottom:
        middle = math.exp(intercept * math.log1p(0.5 * width / bottom) + 0.5 * slope * width)
        growth = math.expm1(intercept * math.log1p(width / bottom) + slope * width)
        mean = (cs2 + 4.0 * middle_cs2 * middle + (cs2 + slope * width) * (1.0 + growth)) / 6.0
        pressure = compute_top_pressure(below) + mu * mean * width
        fit = extend_to_state(below, top, mu * growth, pressure)
        # A fit can overshoot near cs = c, which would pass for an acausal star.
        top_cs2 = compute_sound_speed_squared(fit, fit.eta)
        if compute_sound_speed_squared(fit, below.eta) <= 1.0 and top_cs2 <= 1.0:
            return fit
    return extend_constant_sound_speed(below, top, middle_cs2)


@kernel
def _fill_rows(density: np.ndarray, cs2: np.ndarray, tables: np.ndarray, grid_size: int) -> None:
    first_row = tables.shape[1] - grid_size - (density.shape[1] - 2)
    fractions = (np.arange(grid_size + 1) / grid_size) ** _GRID_EXPONENT
    for eos, table in enumerate(tables):
        n, c, node, point = density[eos], cs2[eos], 1, 1
        segment, span = read_segment(table, first_row - 1), math.log(n[-1] / n[0])
        for row in range(first_row, len(table)):
            grid_top = n[0] * math.exp(span * fractions[point]) if point < grid_size else n[-1]
            is_node = node < len(n) - 1 and (n[node] <= grid_top or point == grid_size)
            slope = (c[node] - c[node - 1]) / max(n[node] - n[node - 1], 1e-300)
            bottom_cs2 = c[node - 1] + slope * (segment.density - n[node - 1])
            segment = _extend_linearly(segment, n[node] if is_node else grid_top, bottom_cs2, slope)
            write_segment(table, row, segment)
            node, point = node + int(is_node), point + int(not is_node)


def append_linear_sound_speed(
    bases: np.ndarray, density: np.ndarray, sound_speed_squared: np.ndarray, grid_size: int
) -> np.ndarray:
    """Continue each table from its first node to its last. The nodes are (n_eos, nodes) arrays.

    The segments end at the nodes, and at `grid_size` further densities.
    """
    tables = np.empty((len(bases), bases.shape[1] + grid_size + density.shape[1] - 2, FIELDS))
    tables[:, : bases.shape[1]] = bases
    nodes = np.ascontiguousarray(density), np.ascontiguousarray(sound_speed_squared)
    _fill_rows(*nodes, tables, grid_size)
    return tables
