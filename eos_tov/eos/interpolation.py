"""Converts the rows of a table into segments.

A segment matches P, eps and the enthalpy of the rows at both its ends. If it also matches the rows
between them within a tolerance, it replaces them all, which reduces the solver's step count.
"""

import math

import numpy as np

from eos_tov.compiled import device_function, kernel
from eos_tov.eos.enthalpy import compute_row_etas
from eos_tov.eos.segments import FIELDS, Segment, compute_sigma, write_segment

# A star is insensitive to its thin crust, so the tolerance is relaxed where P/eps is below this
# ratio, by at most this factor.
_CORE_PRESSURE_RATIO, _CRUST_TOLERANCE_FACTOR = 0.02, 50.0
GAP = 30.0  # a larger ratio of adjacent densities is reported as a gap
_MIN_FIT_SPAN = 1e-4  # in ln n: over less, g would be fitted to rounding error
_POLE_MARGIN = 1e-4  # of g from -1, where the pressure's formula is singular


@device_function
def _compute_log_sinhc(x: float) -> tuple[float, float]:
    """ln(sinh(x/2) / (x/2)), and its derivative."""
    if abs(x) > 0.4:
        return math.log(math.sinh(0.5 * x) / (0.5 * x)), 0.5 / math.tanh(0.5 * x) - 1.0 / x
    s = x * x
    value = s * (1 / 24 - s * (1 / 2880 - s * (1 / 181440 - s * (1 / 9676800))))
    return value, x * (1 / 12 - s * (1 / 720 - s * (1 / 30240)))


@device_function
def _solve_curvature(span: float, log_mean: float) -> float:
    """b = g L, for a segment with ln(n_top / n_bottom) = L whose mean n over eta is known.

    With f = _compute_log_sinhc, the first law gives ln(mean / n_bottom) = L/2 + f(b + L) - f(b).
    """
    # The lower limit keeps sigma_top / sigma_bottom above about 1e-5, or no star could start there.
    excess = span * min(max(log_mean / span - 0.5, -0.4), 0.47)
    curvature = 12.0 * excess / span - 0.5 * span
    for _ in range(30):
        top, top_slope = _compute_log_sinhc(curvature + span)
        bottom, bottom_slope = _compute_log_sinhc(curvature)
        step = (excess - top + bottom) / (top_slope - bottom_slope)
        curvature += step
        if abs(step) < 1e-3:  # the next would be under 1e-7
            break
    return curvature


@device_function
def fit_segment(
    rest_energy: np.ndarray, eta: np.ndarray, pressure: np.ndarray, low: int, high: int
) -> Segment:
    """The segment from one row to another. `rest_energy` is mu_s n, so here mu_s = 1."""
    width, span = eta[high] - eta[low], math.log(rest_energy[high] / rest_energy[low])
    if width == 0.0:
        return Segment(rest_energy[high], eta[high], 0.0, 0.0, pressure[high], 1.0)
    mean = (pressure[high] - pressure[low]) / (rest_energy[low] * width)
    g = _solve_curvature(span, math.log(mean)) / span if span > _MIN_FIT_SPAN else 0.0
    if abs(1.0 + g) < _POLE_MARGIN:
        g = _POLE_MARGIN - 1.0
    sigma = width / span if g == 0.0 else -width * g / math.expm1(-g * span)
    offset = pressure[high] - rest_energy[high] * sigma / (1.0 + g)
    return Segment(rest_energy[high], eta[high], sigma - g * eta[high], g, offset, 1.0)


@device_function
def _compute_max_error(
    segment: Segment,
    rest_energy: np.ndarray,
    eta: np.ndarray,
    pressure: np.ndarray,
    low: int,
    high: int,
) -> float:
    """The largest relative error in P at the rows between the ends, scaled down in the crust.

    P is linear in n and n eta along a segment, so this needs no powers.
    """
    gamma, max_error = 1.0 + segment.exponent, 0.0
    for i in range(low + 1, high):
        error = gamma * (pressure[i] - segment.pressure_offset) - rest_energy[i] * compute_sigma(
            segment, eta[i]
        )
        scale = min(
            max(pressure[i], _CORE_PRESSURE_RATIO * rest_energy[i]),
            _CRUST_TOLERANCE_FACTOR * pressure[i],
        )
        max_error = max(max_error, abs(error) / scale)
    return max_error / min(1.0, abs(gamma))


@kernel
def interpolate(
    energy: np.ndarray, pressure: np.ndarray, gamma: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The segments for a surface potential of 1, and mu_s n at each row.

    Below the first row lies a polytrope of index `gamma`, or vacuum if P is zero there.
    """
    g = gamma - 1.0 if pressure[0] > 0.0 else 0.0
    first_eta = gamma * pressure[0] / (g * energy[0] - pressure[0]) if g > 0.0 else 0.0
    eta, rows = compute_row_etas(energy, pressure, first_eta), len(energy)
    rest_energy, table = (energy + pressure) / (1.0 + eta), np.empty((rows, FIELDS))
    write_segment(table, 0, Segment(rest_energy[0], first_eta, 0.0, g, 0.0, 1.0))

    low, stop, count, stride, is_jump = 0, 0, 1, 2, False
    while low < rows - 1:
        if stop <= low:  # no segment crosses the edge of a jump
            stop, is_jump = low + 1, eta[low + 1] == eta[low]
            while stop < rows - 1 and (eta[stop + 1] == eta[stop]) == is_jump:
                stop += 1
        high = min(low + stride, stop)
        segment = fit_segment(rest_energy, eta, pressure, low, high)
        error = (
            0.0 if is_jump else _compute_max_error(segment, rest_energy, eta, pressure, low, high)
        )
        # The error grows as the cube of the length. A fourth root is cheaper, and adds damping.
        factor = 2.0 if error == 0.0 else 0.95 * math.sqrt(math.sqrt(tolerance / error))
        stride = max(1, int((high - low) * (min(factor, 2.0) if factor > 0.3 else 0.3)))
        if error <= tolerance or high == low + 1:
            write_segment(table, count, segment)
            low, count, stride = high, count + 1, max(stride, 2)
    return table[:count], rest_energy


@kernel
def is_strictly_increasing(energy: np.ndarray, pressure: np.ndarray) -> bool:
    """Whether the rows are finite, positive and increasing, with no placeholder, jump or gap."""
    is_regular = energy[0] > 0.0 and pressure[0] > 0.0 and energy[-1] + pressure[-1] < math.inf
    for i in range(1, len(energy)):
        is_regular &= energy[i] > (1.0 + 1e-10) * energy[i - 1]
        is_regular &= pressure[i] < 1e6 * pressure[i - 1]
        is_regular &= energy[i] < 1.01 * energy[i - 1] or pressure[i] > 1.001 * pressure[i - 1]
        is_regular &= pressure[i] > pressure[i - 1] and energy[i] <= max(GAP * energy[i - 1], 1.0)
    return is_regular
