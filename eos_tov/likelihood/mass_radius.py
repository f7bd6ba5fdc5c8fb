"""A mass and a radius with error bars: L = integral of p(M, R(M)) dM over the stable stars.

The Gaussian is integrated exactly along each chord of the sequence. A chord that passes a median is
cut there, since the errors change.
"""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.likelihood.groups import LOG_LIKELIHOOD, DeviceTerm, TermData, TermInputs
from eos_tov.likelihood.measurement import (
    Measurement,
    average_gaussian,
    build_measurement,
    find_closest_offset,
    find_window,
    read_measurement,
    standardize,
)
from eos_tov.likelihood.spans import compute_weight_margin, find_nearest_span, is_span_within
from eos_tov.likelihood.term import compute_required_rtol
from eos_tov.observations.model import Observation
from eos_tov.solver.polyline import (
    POINT_MASS,
    POINT_RADIUS,
    Polylines,
    find_chord,
    interpolate_point,
    locate_on_span,
)

_NEGLIGIBLE = 20.0  # in chi^2, beyond the closest approach
_NEAR = 10.0  # a star within this chi^2 stands in for the closest approach


class Gaussian(NamedTuple):
    mass: Measurement
    radius: Measurement
    correlation: float
    stretch: float  # (1 - correlation^2)^(-1/2)


def pack_gaussian(row: Observation, error_scale: float = 1.0) -> tuple[np.ndarray, float]:
    """The numbers that `read_gaussian` takes, and the rtol that they need of the stars."""
    values = np.array([row[1:4], row[4:7]], dtype=float) * [1, error_scale, error_scale]
    mass, radius = (build_measurement(*triple) for triple in values)
    narrowing = math.sqrt(1 - row.correlation**2)
    rtol = compute_required_rtol(narrowing * (values[:, 1:] / values[:, :1]).min())
    return np.array([*mass, *radius, row.correlation, 1 / narrowing]), rtol


@device_function
def read_gaussian(numbers: np.ndarray) -> Gaussian:
    mass, radius = read_measurement(numbers, 0), read_measurement(numbers, 3)
    return Gaussian(mass, radius, numbers[6], numbers[7])


@device_function
def _whiten(source: Gaussian, mass: float, radius: float) -> tuple[float, float]:
    a = standardize(source.mass, mass)
    return a, source.stretch * (standardize(source.radius, radius) - source.correlation * a)


@device_function
def _get_kink(measurement: Measurement) -> float:
    """The median, or zero if the errors do not change there."""
    return 0.0 if measurement.inverse_minus == measurement.inverse_plus else measurement.value


@device_function
def _sweep_spans(
    lines: Polylines, eos: int, source: Gaussian, reach: float, offset: float
) -> tuple[float, float, int, float]:
    """Over the stars with a chi^2 within `reach`.

    Gives the integral of exp((offset - chi^2) / 2) da / sigma_R, unless `offset` is NaN; and then
    the chi^2, the span and the mass of the closest approach.
    """
    points, window = lines.points, find_window(source.mass, reach)
    median_mass, median_radius = _get_kink(source.mass), _get_kink(source.radius)
    total, nearest, nearest_span, nearest_mass = 0.0, math.inf, -1, math.nan
    for span in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        if not is_span_within(lines, span, window):
            continue
        point, part = find_chord(lines, span, window[0]), 0.0
        mass, radius = points[POINT_MASS, point], points[POINT_RADIUS, point]
        a, b = _whiten(source, mass, radius)
        while point < lines.last[span] and mass <= window[1]:
            m, r, step = points[POINT_MASS, point + 1], points[POINT_RADIUS, point + 1], 1
            if mass < median_mass < m:
                m, r, step = median_mass, r + (median_mass - m) / (m - mass) * (r - radius), 0
            if min(radius, r) < median_radius < max(radius, r):
                m, r, step = m + (median_radius - r) / (r - radius) * (m - mass), median_radius, 0
            c, d = _whiten(source, m, r)
            da, db, x, y = c - a, d - b, 0.5 * (a + c), 0.5 * (b + d)
            slope, square = x * da + y * db, da * da + db * db
            middle = x * x + y * y
            if math.isnan(offset):
                t = find_closest_offset(slope, square)
                if (x + t * da) ** 2 + (y + t * db) ** 2 < nearest:
                    nearest = (x + t * da) ** 2 + (y + t * db) ** 2
                    nearest_span, nearest_mass = span, m + (t - 0.5) * (m - mass)
            elif middle - abs(slope) < reach:  # a lower bound on chi^2
                is_below = radius + r < 2.0 * source.radius.value
                height = source.radius.inverse_minus if is_below else source.radius.inverse_plus
                part += da * height * average_gaussian(0.5 * (offset - middle), slope, square)
            point, mass, radius, a, b = point + step, m, r, c, d
        total += lines.weight[span] * part
    return total, nearest, nearest_span, nearest_mass


@device_function
def evaluate_gaussian(lines: Polylines, eos: int, source: Gaussian, output: int) -> float:
    """ln L, or the CHI_SQUARED or the POSITION of the closest approach."""
    span, _, max_weight = find_nearest_span(lines, eos, source.mass)
    if span < 0:
        return (-math.inf, math.inf, math.nan)[output]
    position = locate_on_span(lines, span, source.mass.value)
    mass = interpolate_point(lines, POINT_MASS, position)
    a, b = _whiten(source, mass, interpolate_point(lines, POINT_RADIUS, position))
    nearest, total = a * a + b * b, 0.0
    # The first sweep finds the closest approach, and the second integrates around it.
    for sweep in range(1 if output == LOG_LIKELIHOOD and nearest < _NEAR else 0, 2):
        reach, offset = (1.0 + 1e-9) * nearest + 1e-9, nearest if sweep else math.nan
        if sweep:
            reach += _NEGLIGIBLE + compute_weight_margin(max_weight, lines.weight[span])
        total, chi_squared, closest_span, mass = _sweep_spans(lines, eos, source, reach, offset)
        if closest_span >= 0:
            nearest, span = chi_squared, closest_span
            position = locate_on_span(lines, span, mass)
        if output != LOG_LIKELIHOOD:
            return (math.nan, nearest, position)[output]
    return math.log(max(total, 1e-300) * source.stretch / (2.0 * math.pi)) - 0.5 * nearest


@device_function
def _evaluate_error_bars(inputs: TermInputs, eos: int, data: TermData, term: int) -> float:
    return evaluate_gaussian(inputs.polylines, eos, read_gaussian(data[0][term]), inputs.output)


class MassRadiusTerm(DeviceTerm):
    star_count = 1

    def __init__(self, row: Observation) -> None:
        numbers, self.rtol = pack_gaussian(row)
        self.name, self.function, self.arrays = row.name, _evaluate_error_bars, (numbers,)
