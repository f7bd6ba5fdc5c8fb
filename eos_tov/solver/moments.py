"""Baryon mass and moment of inertia, integrated along the steps that a star has taken.

With b = m_b / r^3, rho = 4 pi m_B n, and Hartle's (1967) frame dragging as f = d ln omega / d ln r,
in the notation of equations.py:

    db / d ln r = rho / sqrt(B) - 3b
    df / d ln r = (f + 4) u (e + p) / B - f (f + 3)         I = f R^3 / (6 + 2f)

Neither affects the TOV equations, so they are integrated separately and only on request.
"""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.eos.segments import Segment, compute_density, compute_energy_and_pressure, read_segment
from eos_tov.solver.equations import State
from eos_tov.solver.single_star import read_step
from eos_tov.solver.step_control import Point
from eos_tov.solver.stepping import compute_rhs_at_point
from eos_tov.units import BARYON_MASS


@device_function
def _compute_moment_rhs(
    segment: Segment, point: Point, star: State, b: float, f: float
) -> tuple[float, float]:
    """d(b, f) / d eta."""
    e, p = compute_energy_and_pressure(segment, point.eta, point.density)
    metric = 1.0 - 2.0 * star.u * star.w
    log_radius_slope = -metric / (star.u * (star.w + p) * (1.0 + point.eta))
    return (
        (BARYON_MASS * point.density / math.sqrt(metric) - 3.0 * b) * log_radius_slope,
        ((f + 4.0) * star.u * (e + p) / metric - f * (f + 3.0)) * log_radius_slope,
    )


@device_function
def _compute_initial_moments(
    segment: Segment, start: Point, end: Point, star: State
) -> tuple[float, float]:
    """b and f from their series, after a first step so short that second order is negligible."""
    e, p = compute_energy_and_pressure(segment, start.eta, start.density)
    density = start.density * (2.0 + e * star.u) / 15.0 + end.density / 5.0
    return BARYON_MASS * density, 0.8 * (e + p) * star.u


@device_function
def _interpolate_midpoint(
    segment: Segment, start: Point, end: Point, inner: State, outer: State
) -> State:
    """Cubic Hermite interpolation, which is of the same order as the step itself."""
    a, b = compute_rhs_at_point(segment, start, inner), compute_rhs_at_point(segment, end, outer)
    da, db = (end.eta - start.eta) / (8 + 8 * start.eta), (end.eta - start.eta) / (8 + 8 * end.eta)
    u, w = 0.5 * (inner.u + outer.u), 0.5 * (inner.w + outer.w)
    return State(u + da * a.u - db * b.u, w + da * a.w - db * b.w, 0.0)


@device_function
def integrate_moments(table: np.ndarray, step_history: np.ndarray) -> tuple[float, float]:
    """m_b / R^3 and I / R^3 at the surface, by RK4."""
    row, start, end, inner = read_step(step_history[0])
    b, f = _compute_initial_moments(read_segment(table, row), start, end, inner)
    for index in range(1, len(step_history)):
        row, start, end, outer = read_step(step_history[index])
        segment, width = read_segment(table, row), end.eta - start.eta
        eta = 0.5 * (end.eta + start.eta)
        middle = Point(eta, compute_density(segment, eta))
        star = _interpolate_midpoint(segment, start, end, inner, outer)
        b1, f1 = _compute_moment_rhs(segment, start, inner, b, f)
        b2, f2 = _compute_moment_rhs(
            segment, middle, star, b + 0.5 * width * b1, f + 0.5 * width * f1
        )
        b3, f3 = _compute_moment_rhs(
            segment, middle, star, b + 0.5 * width * b2, f + 0.5 * width * f2
        )
        b4, f4 = _compute_moment_rhs(segment, end, outer, b + width * b3, f + width * f3)
        b += width / 6.0 * (b1 + 2.0 * (b2 + b3) + b4)
        f += width / 6.0 * (f1 + 2.0 * (f2 + f3) + f4)
        inner = outer
    return b, f / (6.0 + 2.0 * f)
