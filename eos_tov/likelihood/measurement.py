"""The model of an error bar: two half-Gaussians that meet at the median.

The same functions serve Numba kernels, NumPy arrays and TensorFlow tensors.
"""

import math
from typing import Any, NamedTuple

from eos_tov.compiled import device_function

SQRT_HALF, SQRT_HALF_PI = math.sqrt(0.5), math.sqrt(math.pi / 2)
LOG_TWO_PI = math.log(2 * math.pi)
_FAR_OUT = 25.0  # sigmas, beyond which erfc nears underflow


class Measurement(NamedTuple):
    """A median, and 1 over its distances to the 16% and 84% quantiles. Numbers or arrays."""

    value: Any
    inverse_minus: Any
    inverse_plus: Any


def build_measurement(value: Any, minus: Any, plus: Any) -> Measurement:
    return Measurement(1.0 * value, 1.0 / minus, 1.0 / plus)


@device_function
def read_measurement(numbers: Any, index: int) -> Measurement:
    return Measurement(numbers[index], numbers[index + 1], numbers[index + 2])


@device_function
def standardize(measurement: Measurement, x: Any) -> Any:
    """The residual in sigmas."""
    value, below, above = measurement
    return 0.5 * ((above + below) * (x - value) + (above - below) * abs(x - value))


@device_function
def find_window(measurement: Measurement, chi_squared: float) -> tuple[float, float]:
    """The values whose squared residual is within `chi_squared`."""
    value, sigmas = measurement.value, math.sqrt(chi_squared)
    return value - sigmas / measurement.inverse_minus, value + sigmas / measurement.inverse_plus


@device_function
def decorrelate(a: Any, b: Any, correlation: Any) -> Any:
    """The part of residual b that is independent of residual a, in sigmas."""
    return (b - correlation * a) * (1.0 - correlation * correlation) ** -0.5


@device_function
def compute_log_integral(low: float, high: float) -> float:
    """ln of the integral of exp(-t^2/2) from low to high, however far out they lie."""
    if low + high < 0.0:
        low, high = -high, -low
    if low < _FAR_OUT:
        difference = math.erfc(SQRT_HALF * low) - math.erfc(SQRT_HALF * high)
        return math.log(SQRT_HALF_PI * difference) if difference > 0.0 else -math.inf
    ratio = math.exp(0.5 * (low - high) * (low + high)) * low / high  # of the two tails
    if not ratio < 1.0:
        return -math.inf
    return math.log((1.0 - ratio) / (low + 1.0 / low)) - 0.5 * low * low


@device_function
def average_gaussian(exponent: float, slope: float, square: float) -> float:
    """The mean of exp(exponent - slope t - square t^2 / 2) over t from -1/2 to 1/2."""
    s, q = slope * slope, square
    if s + 4.0 * q < 12.0:  # the series in Hermite polynomials is then good to 1e-4
        fourth = s * (s - 6.0 * q) + 3.0 * q * q
        sixth = s * (s * (s - 15.0 * q) + 45.0 * q * q) - 15.0 * q * q * q
        return math.exp(exponent) * (1.0 + (s - q) / 24.0 + fourth / 1920.0 + sixth / 322560.0)
    length = math.sqrt(q)
    middle = slope / length
    integral = compute_log_integral(middle - 0.5 * length, middle + 0.5 * length)
    return math.exp(exponent + 0.5 * middle * middle + integral) / length


@device_function
def find_closest_offset(slope: float, square: float) -> float:
    """The t from -1/2 to 1/2 at which 2 slope t + square t^2 is least."""
    return min(max(-slope / (square + 1e-300), -0.5), 0.5)
