"""Features of a sequence that are too narrow in mass for the tolerance of a batch."""

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.solver.nodes import IS_CORNER, LOG_ETA, LOG_MASS, LOG_RADIUS, MASS

_MIN_HYBRID_MASS = 0.2  # Msun: a jump at the center of a lighter star belongs to the crust
_NARROW_WIDTH = 3e-3  # in ln M, of a branch
_SHALLOW_SLOPE = 0.1  # of ln M against ln eta
_PLATEAU_EXTENT, _PLATEAU_SLOPE = 0.02, 0.005  # in ln R, and of ln M against ln R


@device_function
def _starts_narrow_branch(nodes: np.ndarray, count: int, first: int) -> bool:
    log_mass, last = nodes[first, LOG_MASS], first + 1
    if first == 0 or not nodes[first - 1, LOG_MASS] > log_mass <= nodes[last, LOG_MASS]:
        return False
    while last + 1 < count and nodes[last + 1, LOG_MASS] > nodes[last, LOG_MASS]:
        last += 1
    return nodes[last, LOG_MASS] - log_mass < _NARROW_WIDTH


@device_function
def _starts_plateau(nodes: np.ndarray, count: int, first: int) -> bool:
    low = high = nodes[first, LOG_MASS]
    for last in range(first + 1, count):
        low, high = min(low, nodes[last, LOG_MASS]), max(high, nodes[last, LOG_MASS])
        extent = abs(nodes[last, LOG_RADIUS] - nodes[first, LOG_RADIUS])
        if extent >= _PLATEAU_EXTENT:
            return high - low < _PLATEAU_SLOPE * extent
    return False


@device_function
def _compute_slope(nodes: np.ndarray, interval: int) -> float:
    rise = nodes[interval + 1, LOG_MASS] - nodes[interval, LOG_MASS]
    return rise / (nodes[interval + 1, LOG_ETA] - nodes[interval, LOG_ETA])


@device_function
def _is_shallow_fall(nodes: np.ndarray, count: int, interval: int) -> bool:
    """Whether the mass falls slowly here, and faster on both sides: a rise may hide in between."""
    slope = _compute_slope(nodes, interval)
    if not (0 < interval < count - 2 and -_SHALLOW_SLOPE < slope <= 0.0):
        return False
    return _compute_slope(nodes, interval - 1) < slope > _compute_slope(nodes, interval + 1)


@device_function
def has_jump(nodes: np.ndarray, count: int) -> bool:
    for node in range(count):
        if nodes[node, IS_CORNER] == 1.0 and nodes[node, MASS] > _MIN_HYBRID_MASS:
            return True
    return False


@device_function
def has_narrow_feature(nodes: np.ndarray, count: int) -> bool:
    for node in range(count - 1):
        if nodes[node, MASS] > _MIN_HYBRID_MASS and (
            _starts_narrow_branch(nodes, count, node)
            or _starts_plateau(nodes, count, node)
            or _is_shallow_fall(nodes, count, node)
        ):
            return True
    return False
