"""The common representation of every equation of state: a table of closed-form segments.

The variable is eta = mu/mu_s - 1, where mu is the baryon chemical potential and mu_s its value at
zero pressure. In a segment, sigma = d eta / d ln n is linear in eta, and the first law gives

    sigma = A + g eta            n   = n_top (sigma / sigma_top)^(1/g)
    cs^2  = sigma / (1 + eta)    P   = P_0 + mu_s n sigma / (1 + g)
                                 eps = mu_s n (1 + eta) - P

A polytrope has g = Gamma - 1 and P_0 = 0: these are then equations 3.3 and 3.4 of Soma et al.
(2022). A constant sound speed has A = g = cs^2. A density jump has A = g = 0, and no width in eta.
Self-bound matter begins with such a jump, from vacuum.
A row holds the top of its segment; its bottom is the top of the row before, or vacuum.
"""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.compiled import device_function


class Segment(NamedTuple):
    density: float  # n at the top, fm^-3
    eta: float  # at the top
    intercept: float  # A
    exponent: float  # g
    pressure_offset: float  # P_0, MeV/fm^3
    surface_potential: float  # mu_s, MeV


FIELDS = len(Segment._fields)
DENSITY, ETA, EXPONENT, SURFACE_POTENTIAL = 0, 1, 3, 5

# Below this |g| a plain power loses digits to the division by g.
_SMALL_EXPONENT = 0.02
# Above this value of sigma / sigma_top - 1, log1p is more accurate than the log of the ratio.
_LOG1P_LIMIT = np.float32(-0.5)
# A plain 1.0 would widen float32 in a kernel, and a float32 would narrow a Python float in NumPy.
_ZERO, _ONE = np.int8(0), np.int8(1)


@device_function
def read_segment(table: np.ndarray, row: int) -> Segment:
    return Segment(
        table[row, 0], table[row, 1], table[row, 2], table[row, 3], table[row, 4], table[row, 5]
    )


@device_function
def write_segment(table: np.ndarray, row: int, segment: Segment) -> None:
    for field in range(FIELDS):
        table[row, field] = segment[field]


@device_function
def search_rows(table: np.ndarray, column: int, value: float) -> int:
    """The segment that holds a DENSITY or an ETA. An edge belongs to the segment below it."""
    low, high = 0, table.shape[0] - 1
    while low < high:
        middle = (low + high) // 2
        if table[middle, column] < value:
            low = middle + 1
        else:
            high = middle
    return low


@device_function
def find_row(table: np.ndarray, density: float) -> int:
    return search_rows(table, DENSITY, density)


@device_function
def compute_sigma(segment: Segment, eta: float) -> float:
    return segment.intercept + segment.exponent * eta


@device_function
def compute_sound_speed_squared(segment: Segment, eta: float) -> float:
    return compute_sigma(segment, eta) / (_ONE + eta)


@device_function
def compute_box_cox(exponent: float, log_ratio: float) -> float:
    """(ratio^g - 1) / g, smooth through g = 0."""
    if exponent == 0.0:
        return log_ratio
    return math.expm1(exponent * log_ratio) / exponent


@device_function
def compute_eta(segment: Segment, density: float) -> float:
    g, sigma_top = segment.exponent, compute_sigma(segment, segment.eta)
    if density == segment.density:
        return segment.eta
    log_ratio = math.log(density / segment.density)
    if abs(g) < _SMALL_EXPONENT:
        return segment.eta + sigma_top * compute_box_cox(g, log_ratio)
    return (sigma_top * math.exp(g * log_ratio) - segment.intercept) / g


@device_function
def compute_density(segment: Segment, eta: float) -> float:
    g, sigma_top = segment.exponent, compute_sigma(segment, segment.eta)
    linear = (eta - segment.eta) / sigma_top
    if g * linear < _LOG1P_LIMIT:
        return segment.density * math.exp(math.log(compute_sigma(segment, eta) / sigma_top) / g)
    return segment.density * math.exp(linear if g == _ZERO else math.log1p(g * linear) / g)


@device_function
def compute_energy_and_pressure(
    segment: Segment, eta: float, density: float
) -> tuple[float, float]:
    """eps and P at a point whose eta and n are both known."""
    rest_energy = segment.surface_potential * density
    pressure = segment.pressure_offset + rest_energy * compute_sigma(segment, eta) / (
        _ONE + segment.exponent
    )
    return rest_energy * (_ONE + eta) - pressure, pressure


@device_function
def compute_top_pressure(segment: Segment) -> float:
    return compute_energy_and_pressure(segment, segment.eta, segment.density)[1]
