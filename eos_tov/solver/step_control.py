"""Step control: the choice of steps in eta, from a star's center down to its surface at eta = 0.

A star starts only at the end of a step. No step crosses the edge of a segment, except in the crust
under the CPU's driver.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from eos_tov.compiled import device_function
from eos_tov.eos.segments import (
    DENSITY,
    ETA,
    Segment,
    compute_eta,
    compute_sigma,
    find_row,
    read_segment,
)
from eos_tov.solver.equations import FOUR, HALF, ONE, TWO, ZERO, float32
from eos_tov.solver.status import Status

MAX_SHARED_STARS = 32  # the maximum number of stars that share their steps
MAX_STEPS = 500_000  # a hundred times the count at the tightest tolerance

# The constants are float32, so that they do not widen an integration in that precision.
_SAFETY_FACTOR, _MAX_STRETCH, _MIN_SHRINK = map(float32, (0.7, 1.3, 0.15))
_SHARING_FACTOR, _MIN_QUARTIC_RATIO, _MAX_QUARTIC_RATIO = map(
    float32, (MAX_SHARED_STARS, 1e-10, 1e12)
)
_BITS_OF_ONE = 127 << 23
# Values of eta in a ratio above this are equal: rounding would dominate a step between them.
_EQUAL_RATIO_FLOAT32, _EQUAL_RATIO_FLOAT64 = float32(1 - 4e-7), 1 - 1e-12
_MAX_OFFSET_RATIO, _MAX_INTERCEPT_RATIO = map(float32, (10, 1e3))  # P_0 / mu_s n, and A / sigma
# Within this fraction of eta from a center, errors have too little weight to limit the step. RK4
# then needs a bound of its own to stay stable, as it must outside a tiny core of denser matter.
_INNER_CORE_DEPTH, _STABLE_STEP = map(float32, (1e-3, 0.7))


class Point(NamedTuple):
    """A point of the EoS."""

    eta: float
    density: float


@device_function
def check_central_density(table: np.ndarray, density: float) -> int:
    """A Status code. Below the surface density of self-bound matter, it is still OK."""
    last = table.shape[0] - 1
    if not math.isfinite(table[last, ETA]):
        return Status.INVALID_EOS.value
    return Status.OK.value if 0.0 < density <= table[last, DENSITY] else Status.OUT_OF_RANGE.value


@device_function
def locate_center(table: np.ndarray, density: float) -> tuple[int, Point]:
    """Return a Status code, and the point of the EoS at the star's center."""
    status = check_central_density(table, density)
    if status != Status.OK.value:
        return status, Point(0.0, density)
    eta = compute_eta(read_segment(table, find_row(table, density)), density)
    return (status if eta > 0.0 else Status.OUT_OF_RANGE.value), Point(eta, density)


def _get_equal_ratio(eta: float) -> float:
    return _EQUAL_RATIO_FLOAT32 if isinstance(eta, float32) else _EQUAL_RATIO_FLOAT64


@overload(_get_equal_ratio, strict=False)
def _compile_equal_ratio(eta: Any) -> Any:
    ratio = _EQUAL_RATIO_FLOAT32 if eta.bitwidth == 32 else _EQUAL_RATIO_FLOAT64
    return lambda eta: ratio


@device_function
def has_reached(current: Point, eta: float) -> bool:
    return current.eta * _get_equal_ratio(current.eta) <= eta


@device_function
def is_resolved_in_float32(segment: Segment) -> bool:
    """False if cancellation spoils P, as where g is near -1, or sigma, as where it nears zero."""
    rest_energy = segment.surface_potential * segment.density
    return abs(segment.pressure_offset) <= _MAX_OFFSET_RATIO * rest_energy and abs(
        segment.intercept
    ) <= _MAX_INTERCEPT_RATIO * compute_sigma(segment, segment.eta)


@device_function
def get_segment_bottom(table: np.ndarray, row: int) -> Point:
    zero = table.dtype.type(0)
    return Point(table[row - 1, ETA], table[row - 1, DENSITY]) if row > 0 else Point(zero, zero)


@device_function
def find_next_segment(table: np.ndarray, row: int, current: Point) -> tuple[int, Point]:
    """Return the row of the next step, or -1 at the surface, and `current` in that row."""
    while row >= 0 and has_reached(current, get_segment_bottom(table, row).eta):
        current = get_segment_bottom(table, row)
        row -= 1
    return row, current


@device_function
def compute_max_step(current: Point, central_eta: float, rtol: float) -> float:
    """An upper bound on the step near a star's center, where the error estimate is unreliable.

    The effect of a kink, or of rounding, decays on the scale of its distance from the center.
    """
    depth = central_eta - current.eta
    if depth > ZERO:
        return (TWO if depth > _INNER_CORE_DEPTH * central_eta else _STABLE_STEP) * depth
    return TWO * math.sqrt(math.sqrt(rtol)) * current.eta


@device_function
def limit_first_step(segment: Segment, center: Point, step_size: float) -> float:
    """A star's initial series diverges once cs^2 has doubled, as it soon does near a spinodal."""
    sigma = compute_sigma(segment, center.eta)
    return -sigma / segment.exponent if segment.exponent * step_size < -sigma else step_size


@device_function
def choose_end_eta(eta: float, stop_eta: float, step_size: float) -> float:
    """Advance about `step_size` toward `stop_eta`, without leaving a very short final step."""
    distance = eta - stop_eta
    return (
        stop_eta if distance <= _MAX_STRETCH * step_size else eta - min(step_size, HALF * distance)
    )


@device_function
def _estimate_inverse_16th_root(x: float) -> float:
    """Accurate to 6%, from the float's bits. Four square roots would slow the solver by 10%."""
    bits = np.float32(x).view(np.int32)
    return float32(np.int32(_BITS_OF_ONE + (_BITS_OF_ONE >> 4) - (bits >> 4)).view(np.float32))


@device_function
def adapt_step_size(
    width: float, mean_quartic_error: float, rtol: float, step_size: float
) -> tuple[bool, float]:
    """Return whether to accept a step, and the next step size.

    The mean fourth power of the stars' errors replaces their maximum: it needs no branch, and it
    propagates NaN. Multiplied by MAX_SHARED_STARS, it is an upper bound on that maximum.
    """
    quartic_ratio = _SHARING_FACTOR * mean_quartic_error / (rtol * rtol * rtol * rtol)
    if not quartic_ratio < _MAX_QUARTIC_RATIO:
        return False, _MIN_SHRINK * width
    if quartic_ratio < _MIN_QUARTIC_RATIO:
        return True, max(step_size, FOUR * width)
    return quartic_ratio <= ONE, _SAFETY_FACTOR * _estimate_inverse_16th_root(quartic_ratio) * width
