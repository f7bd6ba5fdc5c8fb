"""exp and log on float64 vectors, and with them the maps between n and eta without branches."""

import math
from typing import Any

from numba.extending import overload

from eos_tov.compiled import device_function
from eos_tov.eos.segments import Segment, compute_sigma
from eos_tov.solver.equations import select
from eos_tov.solver.simd import Vector, compute_power_of_two, split_exponent

_LN_2 = math.log(2.0)
_MIN_EXPONENT = 1e-100  # replaces g = 0, since the formulas are accurate for any smaller |g|
_MAX_BINARY_EXPONENT = 1000.0


@device_function
def _compute_log_from_parts(fraction: Any, exponent: Any) -> Any:
    """ln((1 + fraction) 2^exponent), by the series of 2 atanh. Its error is below 1e-15."""
    t = fraction / (2.0 + fraction)
    s = t * t
    s2 = s * s
    even = 2.0 + s2 * (2 / 5 + s2 * (2 / 9 + s2 * (2 / 13 + s2 * (2 / 17))))
    odd = 2 / 3 + s2 * (2 / 7 + s2 * (2 / 11 + s2 * (2 / 15)))
    return t * (even + s * odd) + exponent * _LN_2


@device_function
def _split_exponential(x: Any) -> tuple[Any, Any]:
    """(2^k, f) with exp(x) = 2^k (1 + f), by Taylor's series. Its error is below 1e-15."""
    k = math.floor(x * (1 / _LN_2) + 0.5)
    r = x - k * _LN_2
    s = r * r
    odd = 1.0 + s * (1 / 6 + s * (1 / 120 + s * (1 / 5040 + s * (1 / 362880 + s * (1 / 39916800)))))
    even = 1 / 720 + s * (1 / 40320 + s * (1 / 3628800 + s * (1 / 479001600)))
    scale = select(k < -_MAX_BINARY_EXPONENT, 0.0, compute_power_of_two(k))
    return scale, r * odd + s * (1 / 2 + s * (1 / 24 + s * even))


def _compute_log(x):  # type: ignore[no-untyped-def]  # Numba compares it with the signature below
    mantissa, exponent = split_exponent(x)
    return select(x > 0.0, _compute_log_from_parts(mantissa - 1.0, exponent), math.nan)


overload(math.log, strict=False)(lambda x: _compute_log if isinstance(x, Vector) else None)


@device_function
def _get_nonzero_exponent(segment: Segment) -> Any:
    return select(abs(segment.exponent) < _MIN_EXPONENT, _MIN_EXPONENT, segment.exponent)


@device_function
def compute_densities(segment: Segment, eta: Any) -> Any:
    """As segments.compute_density."""
    g, inverse_sigma = _get_nonzero_exponent(segment), 1.0 / compute_sigma(segment, segment.eta)
    mantissa, exponent = split_exponent(compute_sigma(segment, eta) * inverse_sigma)
    fraction = select(exponent == 0.0, g * (eta - segment.eta) * inverse_sigma, mantissa - 1.0)
    scale, growth = _split_exponential(_compute_log_from_parts(fraction, exponent) / g)
    return segment.density * scale * (1.0 + growth)


@device_function
def compute_etas(segment: Segment, density: Any) -> Any:
    """As segments.compute_eta."""
    g, sigma_top = _get_nonzero_exponent(segment), compute_sigma(segment, segment.eta)
    scale, growth = _split_exponential(g * math.log(density / segment.density))
    far = (sigma_top * scale * (1.0 + growth) - segment.intercept) / g
    return select(scale == 1.0, segment.eta + sigma_top * growth / g, far)
