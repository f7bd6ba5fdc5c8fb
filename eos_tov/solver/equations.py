"""The equations of stellar structure, in the log-enthalpy h = ln(1 + eta).

With u = r^2, w = m/r^3, e = 4 pi eps, p = 4 pi P, B = 1 - 2uw and D = w + p (G = c = 1):

    du/dh = -2B / D
    dw/dh = -(e - 3w) B / (uD)

For tides, z = y - e/D replaces Hinderer's y. It is continuous across a density jump, equals the
exterior y at the surface, and needs no sound speed:

    dz/dh = (By^2 + y - 6) / (uD) + [p (y + e/D + 9) + e (5 - z) + (e/D) dw/dh] / D - 4uD / B

The unit of length is units.SOLVER_LENGTH_KM, in which e and p are simply eps and P in MeV/fm^3.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.units import SOLAR_MASS_KM, SOLVER_LENGTH_KM

# A plain 2.0 would widen single precision to double. These are exact in both.
float32: Any = np.float32
ZERO, HALF, ONE, TWO, THREE, FOUR = map(float32, (0, 0.5, 1, 2, 3, 4))
FIVE, SIX, SEVEN, NINE, ELEVEN = map(float32, (5, 6, 7, 9, 11))


class State(NamedTuple):
    u: float
    w: float
    z: float


@device_function
def select(condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional expression that simd.py extends to vectors."""
    return if_true if condition else if_false


@device_function
def compute_quotients(state: State, p: float) -> tuple[float, float]:
    """1/(uD) and uD/B. Division is slow, so the CPU driver starts it ahead of the rest."""
    u, w, _ = state
    ud = u * (w + p)
    return ONE / ud, ud / (ONE - TWO * u * w)


@device_function
def complete_tov_rhs(state: State, quotients: tuple[float, float], e: float, p: float) -> State:
    (u, w, z), (inverse_ud, ud_over_b) = state, quotients
    b, inverse_d = ONE - TWO * u * w, u * inverse_ud
    w_slope, offset = (THREE * w - e) * b * inverse_ud, e * inverse_d
    y = z + offset
    matter_term = p * (y + offset + NINE) + e * (FIVE - z) + offset * w_slope
    z_slope = ((b * y + ONE) * y - SIX) * inverse_ud + matter_term * inverse_d - FOUR * ud_over_b
    return State(-TWO * b * inverse_d, w_slope, z_slope)


@device_function
def compute_tov_rhs(state: State, e: float, p: float) -> State:
    """d(u, w, z)/dh."""
    return complete_tov_rhs(state, compute_quotients(state, p), e, p)


@device_function
def compute_initial_conditions(
    e: float, p: float, cs2: float, cs2_growth: float, dh: float
) -> tuple[State, State]:
    """The state at r = 0, where the equations are 0/0, and derivatives for a first RK4 step dh.

    They come from the series in r^2; `cs2_growth` is d ln cs^2 / dh. From a singular point RK4 is
    only of second order. The term in dh, added to dw/dh, cancels that error in u and w.
    """
    w, e_slope = e / THREE, (e + p) / cs2
    inverse_d, w_slope = ONE / (w + p), e_slope / FIVE
    y_slope = TWO * (w + ELEVEN * p + e_slope) * inverse_d / SEVEN
    z_slope = y_slope - inverse_d * (e_slope - e * inverse_d * (w_slope + e + p))
    e_curvature = HALF * e_slope * (ONE / cs2 - cs2_growth)  # second-order terms in eta: that of e,
    u_curvature = HALF * inverse_d * (w - p - w_slope) - HALF  # and of u over its first
    w_slope += dh * (NINE * HALF * e_curvature + SIX * e_slope * u_curvature) / (SEVEN * SEVEN)
    return State(ZERO * e, w, TWO - e * inverse_d), State(-TWO * inverse_d, w_slope, z_slope)


@device_function
def compute_love_number(compactness: float, y: float) -> float:
    """k2 of Hinderer (2008), with the four orders of x = 2M/R that cancel removed analytically.

    The remainder of the logarithm is the tail T = sum x^k / (k + 5).
    """
    x = 2.0 * compactness
    series = x / 17.0 + 1.0 / 16.0
    for k in range(10, -1, -1):
        series = series * x + 1.0 / (k + 5.0)
    head = x * (1.0 + x * (0.5 + x * (1.0 / 3.0 + x * 0.25)))
    tail = select(x < 0.1, series, -(math.log(1.0 - x) + head) / (x * x * x * x * x))
    numerator = (1.0 - x) * (1.0 - x) * (2.0 - y + x * (y - 1.0))
    polynomial = 1.5 - 0.5 * y + x * (1.25 * y - 2.0 - 0.75 * x * (y - 1.0))
    return numerator / (20.0 * (polynomial - 3.0 * numerator * tail))


@device_function
def compute_surface_observables(surface: State) -> tuple[float, float, float]:
    """Mass in Msun, radius in km, and Lambda = (2/3) k2 (R/M)^5."""
    c, radius = surface.u * surface.w, math.sqrt(surface.u) * SOLVER_LENGTH_KM
    tidal = 2.0 / 3.0 * compute_love_number(c, surface.z) / (c * c * c * c * c)
    return c * radius / SOLAR_MASS_KM, radius, tidal
