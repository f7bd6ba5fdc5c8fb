"""The residuals of a star's measurements along a short, straight step of a chord."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.likelihood.measurement import (
    read_measurement,
    standardize,
)
from eos_tov.solver.polyline import (
    POINT_LOG_INERTIA,
    POINT_LOG_LAMBDA,
    POINT_MASS,
    POINT_RADIUS,
    Polylines,
    interpolate_point,
)

# A Measurement of each comes first in `numbers`, and is all zeros if there is none.
QUANTITIES = ("mass", "radius", "tidal_deformability", "moment_of_inertia")
_FIELDS = (POINT_MASS, POINT_RADIUS, POINT_LOG_LAMBDA, POINT_LOG_INERTIA)
_CORRELATION, _STRETCH, _MASS_POWER, _RADIUS_POWER, LOG_SCALE = range(12, 17)

_MAX_STEPS = 6  # along a chord, since Lambda and I are not linear on it
_MAX_SAG = 0.002  # of a step, in sigmas


@device_function
def _interpolate(lines: Polylines, quantity: int, position: float) -> float:
    value = interpolate_point(lines, _FIELDS[quantity], position)
    return math.exp(value) if quantity > 1 else value


@device_function
def count_steps(lines: Polylines, numbers: np.ndarray, chord: int, length: float) -> int:
    """For a part of a chord. The residual has a kink at a median whose errors differ."""
    sag, left, right = 0.0, float(chord), chord + 1.0
    for quantity in range(4):
        value, below, above = read_measurement(numbers, 3 * quantity)
        if below > 0.0:
            x0, x1 = _interpolate(lines, quantity, left), _interpolate(lines, quantity, right)
            if below != above and not (x0 - value) * (x1 - value) > 0.0:
                return _MAX_STEPS
            if quantity > 1:
                sag += max(below, above) * (length * (x1 - x0)) ** 2 / (4.0 * (x0 + x1))
    return 1 + int(math.sqrt(sag / _MAX_SAG)) if sag < _MAX_SAG * _MAX_STEPS**2 else _MAX_STEPS


@device_function
def measure_step(
    lines: Polylines, numbers: np.ndarray, start: float, stop: float
) -> tuple[float, float, float, float]:
    """chi^2 = middle + 2 slope t + square t^2 for |t| <= 1/2, and the product of each 1/sigma."""
    middle = slope = square = mass0 = mass1 = 0.0
    height = 1.0
    for quantity in range(4):
        measurement = read_measurement(numbers, 3 * quantity)
        if measurement.inverse_minus > 0.0:
            x0, x1 = _interpolate(lines, quantity, start), _interpolate(lines, quantity, stop)
            a0, a1 = standardize(measurement, x0), standardize(measurement, x1)
            if a0 * a1 < 0.0:
                height *= (a1 - a0) / (x1 - x0)
            else:
                height *= measurement.inverse_minus if a0 + a1 < 0.0 else measurement.inverse_plus
            if quantity == 0:
                mass0, mass1 = a0, a1
            elif quantity == 1:
                a0 = numbers[_STRETCH] * (a0 - numbers[_CORRELATION] * mass0)
                a1 = numbers[_STRETCH] * (a1 - numbers[_CORRELATION] * mass1)
            mean, change = 0.5 * (a0 + a1), a1 - a0
            middle, slope, square = middle + mean**2, slope + mean * change, square + change**2
    return middle, slope, square, height


@device_function
def compute_log_source_prior(lines: Polylines, numbers: np.ndarray, position: float) -> float:
    """Of the analysis that gave the error bars, which is divided out."""
    total = 0.0
    for quantity in range(2):
        if numbers[_MASS_POWER + quantity] != 0.0:
            value = _interpolate(lines, quantity, position)
            total += numbers[_MASS_POWER + quantity] * math.log(value)
    return total
