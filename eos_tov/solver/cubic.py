"""The local cubic through the nodes of a sequence, for each of ln M, ln R and ln Lambda."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.solver.nodes import (
    IS_CORNER,
    LOG_ETA,
    LOG_LAMBDA,
    LOG_MASS,
    LOG_RADIUS,
    MASS,
    STENCIL_REACH,
)

type Triple = tuple[float, float, float]  # ln M, ln R and ln Lambda, or differences of them
type Cubic = tuple[float, float, float, float]  # by rising power of x, 0 to 1 across an interval

_LAMBDA_WEIGHT = 0.1  # Lambda has ten times the tolerance of M and R


@device_function
def _find_stencil(nodes: np.ndarray, count: int, interval: int) -> tuple[int, int, int]:
    """The first and last node within reach of an interval, up to a corner or a failed star.

    The third index starts the four most central nodes, or all of them if there are fewer.
    """
    first, last = interval, interval + 1
    while (
        first > max(0, interval - STENCIL_REACH)
        and nodes[first, IS_CORNER] == 0.0
        and not math.isnan(nodes[first - 1, MASS])
    ):
        first -= 1
    while (
        last < min(count - 1, interval + 1 + STENCIL_REACH)
        and nodes[last, IS_CORNER] == 0.0
        and not math.isnan(nodes[last + 1, MASS])
    ):
        last += 1
    return first, last, max(first, min(interval - 1, last - 3))


@device_function
def fit_cubics(nodes: np.ndarray, count: int, interval: int) -> tuple[Cubic, Cubic, Cubic]:
    """Newton's form, expanded into powers. With fewer than four nodes the degree is lower."""
    _, last, start = _find_stencil(nodes, count, interval)
    a, b = nodes[start], nodes[start + 1]
    c, d = nodes[min(start + 2, last)], nodes[min(start + 3, last)]
    origin = nodes[interval, LOG_ETA]
    scale = 1.0 / (nodes[interval + 1, LOG_ETA] - origin)
    x0, x1 = scale * (a[LOG_ETA] - origin), scale * (b[LOG_ETA] - origin)
    x2, x3 = scale * (c[LOG_ETA] - origin), scale * (d[LOG_ETA] - origin)
    r12 = r02 = r23 = r13 = r03 = 0.0
    if last >= start + 2:
        r12, r02 = 1.0 / (x2 - x1), 1.0 / (x2 - x0)
    if last >= start + 3:
        r23, r13, r03 = 1.0 / (x3 - x2), 1.0 / (x3 - x1), 1.0 / (x3 - x0)
    basis = x0, x1, x2, 1.0 / (x1 - x0), r12, r23, r02, r13, r03
    return (
        _expand_newton_form(basis, a[LOG_MASS], b[LOG_MASS], c[LOG_MASS], d[LOG_MASS]),
        _expand_newton_form(basis, a[LOG_RADIUS], b[LOG_RADIUS], c[LOG_RADIUS], d[LOG_RADIUS]),
        _expand_newton_form(basis, a[LOG_LAMBDA], b[LOG_LAMBDA], c[LOG_LAMBDA], d[LOG_LAMBDA]),
    )


@device_function
def _expand_newton_form(
    basis: tuple[float, ...], y0: float, y1: float, y2: float, y3: float
) -> Cubic:
    """`basis` holds the abscissae x_i, and each r_ij = 1 / (x_j - x_i)."""
    x0, x1, x2, r01, r12, r23, r02, r13, r03 = basis
    slope, next_slope = r01 * (y1 - y0), r12 * (y2 - y1)
    second = r02 * (next_slope - slope)
    third = r03 * (r13 * (r23 * (y3 - y2) - next_slope) - second)
    second -= x2 * third
    slope, second = slope - x1 * second, second - x1 * third
    return y0 - x0 * slope, slope - x0 * second, second - x0 * third, third


@device_function
def evaluate_cubic(cubic: Cubic, x: float) -> float:
    return cubic[0] + x * (cubic[1] + x * (cubic[2] + x * cubic[3]))


@device_function
def measure_deviation(nodes: np.ndarray, interval: int, error: Triple) -> float:
    """The relative size of an error across the curve. One along it only relabels the stars."""
    dm = nodes[interval + 1, LOG_MASS] - nodes[interval, LOG_MASS]
    dr = nodes[interval + 1, LOG_RADIUS] - nodes[interval, LOG_RADIUS]
    dl = nodes[interval + 1, LOG_LAMBDA] - nodes[interval, LOG_LAMBDA]
    # The limit keeps the errors of a curve that doubles back within the interval.
    shift = min(max((error[0] * dm + error[1] * dr) / (dm * dm + dr * dr + 1e-300), -0.1), 0.1)
    mass, radius = error[0] - shift * dm, error[1] - shift * dr
    return max(
        math.sqrt(mass * mass + radius * radius), _LAMBDA_WEIGHT * abs(error[2] - shift * dl)
    )


@device_function
def estimate_error(nodes: np.ndarray, count: int, interval: int) -> float:
    """Of the cubic at the middle of an interval, from a fifth node on either side."""
    first, last, start = _find_stencil(nodes, count, interval)
    if last - first < 4:
        return math.inf
    middle = 0.5 * (nodes[interval, LOG_ETA] + nodes[interval + 1, LOG_ETA])
    factor, error = 1.0, 0.0
    for i in range(4):
        factor *= middle - nodes[start + i, LOG_ETA]
    for window in range(max(first, start - 1), min(start, last - 4) + 1):
        mass = radius = tidal = 0.0  # `factor` times the fourth divided differences
        for i in range(5):
            product = 1.0
            for j in range(5):
                gap = nodes[window + i, LOG_ETA] - nodes[window + j, LOG_ETA]
                product *= gap if j != i else 1.0
            weight = factor / product
            mass += weight * nodes[window + i, LOG_MASS]
            radius += weight * nodes[window + i, LOG_RADIUS]
            tidal += weight * nodes[window + i, LOG_LAMBDA]
        error = max(error, measure_deviation(nodes, interval, (mass, radius, tidal)))
    return error
