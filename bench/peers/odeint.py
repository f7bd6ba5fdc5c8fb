"""The textbook equations in ln P, in plain Python under SciPy's LSODA. Lengths are in km."""

import math
from bisect import bisect
from collections.abc import Callable

import numpy as np
from scipy.integrate import odeint

from eos_tov.bench.workloads import Rows, Workload
from eos_tov.solver.equations import compute_love_number
from eos_tov.units import PER_KM2, SOLAR_MASS_KM

_Interpolant = Callable[[float], tuple[float, float, float]]
_PRESSURE_SCALE = 4 * math.pi / PER_KM2


def _build_interpolant(rows: Rows) -> _Interpolant:
    """From ln P: 4 pi P, 4 pi eps and Gamma, on a polytrope between each two rows."""
    log_p = np.log(rows.pressure * _PRESSURE_SCALE)
    gamma = np.diff(log_p) / np.diff(np.log(rows.density))
    rest = (rows.energy_density[:-1] - rows.pressure[:-1] / (gamma - 1)) * _PRESSURE_SCALE
    edges, segments = log_p[1:-1].tolist(), np.c_[log_p[:-1], gamma, rest].tolist()

    def interpolate(x: float) -> tuple[float, float, float]:
        bottom, g, rest = segments[bisect(edges, x)]
        p = math.exp(x)
        return p, rest * math.exp((x - bottom) / g) + p / (g - 1), g

    return interpolate


def _compute_rhs(star: np.ndarray, x: float, matter: _Interpolant) -> tuple[float, float, float]:
    (u, m, y), (p, e, gamma) = star.tolist(), matter(x)
    r = math.sqrt(abs(u))
    metric = 1 / (1 - 2 * m / r)
    gravity = (m / r + u * p) * metric
    q = metric * (u * (5 * e + 9 * p + (e + p) ** 2 / (gamma * p)) - 6) - 4 * gravity**2
    log_r = -p / ((e + p) * gravity)
    return 2 * u * log_r, u * r * e * log_r, -(y * y + y * metric * (1 + u * (p - e)) + q) * log_r


def _solve_star(matter: _Interpolant, center: float, surface: float, rtol: float) -> list[float]:
    (p, e, _), offset = matter(center), 0.1 * math.sqrt(rtol)
    u = 2 * -math.expm1(-offset) * p / ((e + p) * (e / 3 + p))
    start, span = [u, e * u**1.5 / 3, 2.0], [center - offset, surface]
    u, m, y = odeint(_compute_rhs, start, span, (matter,), rtol=rtol, atol=1e-30, mxstep=10**6)[1]
    r = math.sqrt(u)
    return [m / SOLAR_MASS_KM, r, 2 / 3 * compute_love_number(m / r, y) * (r / m) ** 5]


def build_solver(workload: Workload, rtol: float) -> Callable[[], np.ndarray]:
    centers = np.log(workload.pressure * _PRESSURE_SCALE).tolist()
    models = [
        (_build_interpolant(x), math.log(x.pressure[0] * _PRESSURE_SCALE))
        for x in workload.compute_knots()
    ]

    def solve() -> np.ndarray:
        pairs = zip(models, centers, strict=True)
        stars = [[_solve_star(matter, x, end, rtol) for x in row] for (matter, end), row in pairs]
        return np.moveaxis(np.array(stars), 2, 0)

    return solve
