"""The moments of the stars of a grid, and their derivatives by its pressures.

Pressures alone leave the crust open, and the matter between grid points. They are estimated unless
the caller knows them; their derivatives are always those of the estimate.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from eos_tov.compiled import device_function, kernel
from eos_tov.defaults import GRID_POINTS
from eos_tov.derivatives.dual import VECTOR_SIZE, get_value, seed_direction, store_dual
from eos_tov.nn.moments import (
    ETA,
    FEATURE_COUNT,
    MOMENTS,
    POTENTIAL,
    Matter,
    build_node,
    extend_moments,
)

# The second differences of the steps in ln P tell a staircase, where neutron stars probe the grid.
_PROBED_POINTS, _MIN_ROUGHNESS, _MIN_ROUGH_COUNT = 22, 0.008, 13
_CURVATURE_WEIGHT = 0.09  # 1/8 would be exact for a parabola, but overshoots at kinks


class Grid(NamedTuple):
    density: np.ndarray  # evenly spaced in ln n
    crust_polynomial: np.ndarray  # ln of each field of a crust, in powers of ln P at density[0]
    log_pressure_bounds: np.ndarray  # within which that polynomial holds


@device_function
def _is_staircase(log_pressure: np.ndarray) -> bool:
    """Whether the stiffness varies irregularly between intervals, as in the prior `smooth`."""
    if len(log_pressure) != GRID_POINTS:
        return False
    x, rough_count = log_pressure, 0
    for i in range(3, _PROBED_POINTS):
        outer, inner = (x[i] - x[i - 1]) * (x[i - 2] - x[i - 3]), (x[i - 1] - x[i - 2]) ** 2
        rough_count += abs(outer - inner) > _MIN_ROUGHNESS * inner
    return rough_count >= _MIN_ROUGH_COUNT


@device_function
def _estimate_crust(grid: Grid, log_pressure: Any, known: np.ndarray, field: int) -> Any:
    value = get_value(log_pressure)
    x = log_pressure + (
        min(max(value, grid.log_pressure_bounds[0]), grid.log_pressure_bounds[1]) - value
    )
    total = 0.0 * x
    for power in range(len(grid.crust_polynomial)):
        total = total * x + grid.crust_polynomial[power, field]
    estimate = math.exp(total)
    return estimate * (known[field] / get_value(estimate)) if len(known) else estimate


@device_function
def _trace_features(
    grid: Grid, log_pressure: np.ndarray, matter: Matter, eos: int, first: Any, out: np.ndarray
) -> None:
    """Fill out[field, eos, point]: with values if `first` is None, else with dual numbers.

    The first law, d(eps/n) = (P/n) d ln n, is integrated by Simpson's rule. The middle of an
    interval follows the curvature of ln P, or a constant sound speed if the EoS is a staircase.
    """
    crust, known_eta, density = matter.crust[eos], matter.eta[eos], grid.density
    width, is_staircase = math.log(density[1] / density[0]), _is_staircase(log_pressure)
    root = math.exp(0.5 * width)
    level = seed_direction(log_pressure[0], 0, first)
    potential = _estimate_crust(grid, level, crust, POTENTIAL)
    eta = _estimate_crust(grid, level, crust, ETA)
    moments = (
        _estimate_crust(grid, level, crust, MOMENTS),
        _estimate_crust(grid, level, crust, MOMENTS + 1),
        _estimate_crust(grid, level, crust, MOMENTS + 2),
        _estimate_crust(grid, level, crust, MOMENTS + 3),
        _estimate_crust(grid, level, crust, MOMENTS + 4),
    )
    node = build_node(math.exp(level), eta, potential * density[0])
    low, step = node.pressure / (potential * density[0]), 0.0 * level  # P / (mu_s n), and d ln P
    for i in range(len(density)):
        if i > 0:
            below, last_step, last_level = node, step, level
            level = seed_direction(log_pressure[i], i, first)
            pressure, step, rest_energy = (
                math.exp(level),
                level - last_level,
                potential * density[i],
            )
            high = pressure / rest_energy
            if is_staircase:
                cs2 = (high - low + 0.5 * width * (high + low)) / (
                    width * (1.0 + eta + 0.5 * (high - low))
                )
                fraction = 0.5 - 0.125 * width * (1.0 + cs2)  # of the rise of P, at the middle
                middle = (low + (root * root * high - low) * fraction) / root
            else:
                curvature = step - last_step if i > 1 else 0.0 * step
                middle = low * math.exp(0.5 * step - _CURVATURE_WEIGHT * curvature) / root
            eta += high - low + width / 6.0 * (low + 4.0 * middle + high)
            if len(known_eta):
                eta += known_eta[i] - get_value(eta)
            node, low = build_node(pressure, eta, rest_energy), high
            moments = extend_moments(moments, below, node, step)
        store_dual(out, (0, eos, i), node.enthalpy)
        for index, moment in enumerate(moments):
            store_dual(out, (1 + index, eos, i), moment)


@kernel
def _fill_features(
    grid: Grid, log_pressure: np.ndarray, matter: Matter, first: Any, out: np.ndarray
) -> None:
    for eos in range(len(log_pressure)):
        _trace_features(grid, log_pressure[eos], matter, eos, first, out)


def _run_kernel(
    grid: Grid, log_pressure: np.ndarray, matter: Matter | None, first: int | None
) -> np.ndarray:
    size = 1 if first is None else VECTOR_SIZE
    out = np.empty((FEATURE_COUNT, *log_pressure.shape, size), np.float32)
    unknown = np.empty((len(log_pressure), 0))
    arrays = [
        np.ascontiguousarray(x, float) for x in (*grid, log_pressure, *(matter or [unknown] * 2))
    ]
    _fill_features(Grid(*arrays[:3]), arrays[3], Matter(*arrays[4:]), first, out)
    return out


def compute_star_features(
    grid: Grid, log_pressure: np.ndarray, matter: Matter | None
) -> np.ndarray:
    """(FEATURE_COUNT, n_eos, stars)."""
    return _run_kernel(grid, log_pressure, matter, None)[..., 0]


def differentiate_star_features(
    grid: Grid, log_pressure: np.ndarray, matter: Matter | None
) -> np.ndarray:
    """(FEATURE_COUNT, n_eos, stars, points), by ln P."""
    points = len(grid.density)
    parts = [_run_kernel(grid, log_pressure, matter, i) for i in range(0, points, VECTOR_SIZE)]
    return (parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1))[..., :points]
