"""The enthalpy at the rows of a table: h = integral of dP / (eps + P).

Between rows, ln P is the monotone cubic in ln eps of Fritsch & Butland (1984), broken at each kink.
Where the rows lie on a straight line, as at a constant sound speed, so does the interpolant.

Long tables have narrow intervals, where series are exact. So the loops use series, which LLVM
vectorizes, and the few wide intervals are recomputed afterwards.
"""

import math

import numpy as np

from eos_tov.compiled import device_function

STIFF = 8.0  # matter with a larger d ln P / d ln eps is treated as self-bound
_MAX_SERIES_WIDTH = 0.1
_KINK_RATIO = 0.2  # adjacent exponents in a smaller ratio mark a kink
_MIN_RELATIVE_INCREMENT = 1e-10  # a smaller increment of eta is a density jump
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)


@device_function
def _compute_log_ratios(values: np.ndarray) -> np.ndarray:
    """ln(values[i] / values[i - 1]) at i, and zero at both ends."""
    log_ratios = np.zeros(len(values) + 1)
    for i in range(len(values) - 1):
        t = (values[i + 1] - values[i]) / (values[i + 1] + values[i])
        s = t * t
        log_ratios[i + 1] = t * (2.0 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9)))))
    for i in range(len(values) - 1):
        if abs(log_ratios[i + 1]) > _MAX_SERIES_WIDTH:
            log_ratios[i + 1] = math.log(values[i + 1] / values[i])
    return log_ratios


@device_function
def _compute_row_exponent(
    below: float, above: float, width_below: float, width_above: float
) -> float:
    """d ln P / d ln eps at a row, from the intervals beside it. Zero at an end or a kink."""
    weight = (width_below + 2.0 * width_above) / (3.0 * (width_below + width_above))
    mean = below * above / (weight * above + (1.0 - weight) * below)
    return mean if min(below, above) > _KINK_RATIO * max(below, above) else 0.0


@device_function
def _complete_end_exponents(mean_exponent: float, low: float, high: float) -> tuple[float, float]:
    """An end with no exponent takes that of a parabola."""
    if low == 0.0:
        low = mean_exponent if high == 0.0 else max(2.0 * mean_exponent - high, 0.0)
    return low, high if high > 0.0 else max(2.0 * mean_exponent - low, 0.0)


@device_function
def _is_linear(below: float, slope: float, above: float, power_law_curvature: float) -> bool:
    """Whether adjacent chords differ in slope far less than those of a power law would."""
    left, right, scale = abs(below - slope), abs(above - slope), abs(power_law_curvature) * slope
    return (min(left, right) < 1e-3 * scale) | (max(left, right) < 0.05 * scale)


@device_function
def _integrate_cubic(
    ratio: float, width: float, mean_exponent: float, low: float, high: float
) -> float:
    """h across an interval at whose bottom eps/P is `ratio`, by Gauss-Legendre quadrature."""
    total, a, b = 0.0, low - mean_exponent, high - mean_exponent
    for node in range(len(_NODES)):
        t = 0.5 + 0.5 * _NODES[node]
        increment = mean_exponent * t + t * (1.0 - t) * (a * (1.0 - t) - b * t)
        exponent = mean_exponent + a * (1.0 - t) * (1.0 - 3.0 * t) + b * t * (3.0 * t - 2.0)
        total += _WEIGHTS[node] * exponent / (1.0 + ratio * math.exp(width * (t - increment)))
    return 0.5 * width * total


@device_function
def _clip_to_causal(curvature: float, slope: float, max_nearby_slope: float) -> float:
    """Limit the curvature so that the interpolant is causal between causal rows."""
    limit = max(0.0, 1.5 * (1.0 - slope))
    is_exempt = (slope < 0.25) | (max_nearby_slope > 1.01)
    return curvature if is_exempt else min(max(curvature, -limit), limit)


@device_function
def compute_row_etas(energy: np.ndarray, pressure: np.ndarray, first_eta: float) -> np.ndarray:
    """eta = e^h - 1 at each row. eps must increase, and P must not decrease."""
    rows = len(pressure)
    # Interval i lies below row i. The two beyond the ends are flat, like jumps.
    width = _compute_log_ratios(energy)
    exponent = _compute_log_ratios(pressure)
    span = _compute_log_ratios(energy + pressure)
    slope, row_exponent, growth = np.zeros(rows + 1), np.empty(rows), np.empty(rows)
    for i in range(rows - 1):
        slope[i + 1] = (pressure[i + 1] - pressure[i]) / (energy[i + 1] - energy[i])
        exponent[i + 1] /= width[i + 1]
    for i in range(rows):
        row_exponent[i] = _compute_row_exponent(
            exponent[i], exponent[i + 1], width[i], width[i + 1]
        )

    def integrate_interval(i: int, is_wide: bool) -> float:
        """h across an interval: that of its chord, corrected for the curvature, d ln cs^2."""
        mean_exponent, weight = exponent[i], span[i] / (1.0 + slope[i])
        low, high = _complete_end_exponents(mean_exponent, row_exponent[i - 1], row_exponent[i])
        chord, power_law = slope[i] * weight, (mean_exponent - 1.0) * width[i]
        curvature = power_law + (high - low) / mean_exponent
        if is_wide:
            cubic_integral = _integrate_cubic(
                energy[i - 1] / pressure[i - 1], width[i], mean_exponent, low, high
            )
            curvature = 12.0 * (1.0 - cubic_integral / chord) / weight
        curvature = _clip_to_causal(
            curvature, slope[i], max(slope[i - 1], max(slope[i], slope[i + 1]))
        )
        is_linear = _is_linear(slope[i - 1], slope[i], slope[i + 1], power_law)
        is_curved = (mean_exponent > 0.0) & (mean_exponent <= STIFF) & (not is_linear)
        return chord * (1.0 - curvature * weight / 12.0) if is_curved else chord

    for below in range(rows - 1):
        h = integrate_interval(below + 1, False)
        growth[below + 1] = h * (1 + h * (1 / 2 + h * (1 / 6 + h * (1 / 24 + h * (1 / 120)))))
    eta = np.full(rows, first_eta)
    for i in range(1, rows):
        if span[i] > _MAX_SERIES_WIDTH:
            growth[i] = math.expm1(integrate_interval(i, True))
        increment = (1.0 + eta[i - 1]) * growth[i]
        eta[i] = eta[i - 1] + (
            increment if increment > _MIN_RELATIVE_INCREMENT * eta[i - 1] else 0.0
        )
    return eta
