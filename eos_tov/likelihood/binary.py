"""The two stars of a merger on the spans of a sequence, as functions of the mass ratio q."""

import math
from typing import NamedTuple

from eos_tov.compiled import device_function
from eos_tov.likelihood.population import MergerPopulation, compute_log_pair_density
from eos_tov.solver.polyline import (
    POINT_LOG_LAMBDA,
    POINT_MASS,
    Polylines,
    interpolate_point,
    locate_on_span,
)


class Binary(NamedTuple):
    chirp_mass: float
    heavier_span: int
    lighter_span: int
    population: MergerPopulation
    log_weight: float  # of this chirp mass and pair of spans


@device_function
def add_logarithms(a: float, b: float) -> float:
    """ln(e^a + e^b)."""
    high = max(a, b)
    return high + math.log1p(math.exp(min(a, b) - high)) if high > -math.inf else high


@device_function
def _solve_mass_ratio(chirp_mass: float, mass: float, is_heavier: bool) -> float:
    """The q at which one star has this mass; 1 if it would then be the other star."""
    c = (chirp_mass / mass) ** 5
    if (c < 0.5) != is_heavier:
        return 1.0
    # The companion has r times this mass, with r^3 = c (1 + r). Newton's method, from above.
    r = 1.0 if is_heavier else 0.5 + math.sqrt(c)
    for _ in range(40):
        change = (r * r * r - c * (1.0 + r)) / (3.0 * r * r - c)
        r -= change
        if change < 1e-6:
            break
    return r if is_heavier else 1.0 / r


@device_function
def find_mass_ratio_range(lines: Polylines, binary: Binary) -> tuple[float, float]:
    """Where both stars lie on their spans, and within the population. It may be empty."""
    start, stop = 0.0, 1.0
    for star in range(2):
        span = binary.lighter_span if star else binary.heavier_span
        low = max(lines.points[POINT_MASS, lines.first[span]], binary.population.min_mass)
        high = min(lines.points[POINT_MASS, lines.last[span]], binary.population.max_mass)
        if not low < high:
            return 1.0, 0.0
        start = max(start, _solve_mass_ratio(binary.chirp_mass, low if star else high, star == 0))
        stop = min(stop, _solve_mass_ratio(binary.chirp_mass, high if star else low, star == 0))
    return start, stop


@device_function
def locate_stars(lines: Polylines, binary: Binary, q: float) -> tuple[float, float, float]:
    """The heavier mass, and the fractional point index of each star."""
    heavier = binary.chirp_mass * math.exp(0.2 * math.log((1.0 + q) / (q * q * q)))
    return (
        heavier,
        locate_on_span(lines, binary.heavier_span, heavier),
        locate_on_span(lines, binary.lighter_span, q * heavier),
    )


@device_function
def evaluate_binary(lines: Polylines, binary: Binary, q: float) -> tuple[float, float, float]:
    """Lambda1, Lambda2, and ln of the prior of the two masses."""
    heavier, one, two = locate_stars(lines, binary, q)
    return (
        math.exp(interpolate_point(lines, POINT_LOG_LAMBDA, one)),
        math.exp(interpolate_point(lines, POINT_LOG_LAMBDA, two)),
        binary.log_weight + compute_log_pair_density(binary.population, heavier, q),
    )
