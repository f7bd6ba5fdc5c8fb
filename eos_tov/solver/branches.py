"""The stable branches of one sequence, and their ends."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.solver.cubic import evaluate_cubic, fit_cubics
from eos_tov.solver.nodes import IS_STABLE, LOG_MASS, MASS, RADIUS
from eos_tov.solver.stability import label_sequence

_DWARF_RADIUS = 150.0  # km per solar mass: a compactness of 0.01


@device_function
def find_branch(nodes: np.ndarray, count: int, node: int) -> tuple[int, int]:
    """The first and last node of the next branch from `node` on. Both are equal if none is left."""
    while node < count - 1 and not nodes[node, IS_STABLE]:
        node += 1
    last = node
    while nodes[last, IS_STABLE]:
        last += 1
    return node, last


@device_function
def label_branches(nodes: np.ndarray, count: int, tolerance: float) -> int:
    """Set IS_STABLE, and give the number of branches."""
    label_sequence(nodes[:count, MASS], nodes[:count, RADIUS], tolerance, nodes[:count, IS_STABLE])
    nodes[count - 1, IS_STABLE] = 0.0
    branch_count, (first, last) = 0, find_branch(nodes, count, 0)
    while first < last:
        following = find_branch(nodes, count, last)
        # A scan that starts among white dwarfs has not seen their maximum, and cannot judge them.
        if following[0] < following[1] and nodes[last, RADIUS] > _DWARF_RADIUS * nodes[last, MASS]:
            for interval in range(first, last):
                nodes[interval, IS_STABLE] = 0.0
        else:
            branch_count += 1
        first, last = following
    return branch_count


@device_function
def locate_extremum(nodes: np.ndarray, count: int, node: int, sign: float) -> tuple[float, float]:
    """The fractional node index and the mass of the maximum (sign = 1) or minimum near a node."""
    position, best = float(node), nodes[node, LOG_MASS]
    for interval in range(max(node - 1, 0), min(node + 1, count - 1)):
        if math.isnan(nodes[interval, MASS] + nodes[interval + 1, MASS]):
            continue
        cubic = fit_cubics(nodes, count, interval)[0]
        discriminant = cubic[2] * cubic[2] - 3.0 * cubic[1] * cubic[3]
        if discriminant > 0.0:
            # The root of the slope at which the curvature has the right sign.
            x = cubic[1] / (sign * math.sqrt(discriminant) - cubic[2])
            if 0.0 < x < 1.0 and sign * (evaluate_cubic(cubic, x) - best) > 0.0:
                position, best = interval + x, evaluate_cubic(cubic, x)
    return position, math.exp(best)
