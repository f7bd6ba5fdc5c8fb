"""The coordinates by which a segment table is differentiated, and matter's derivatives by them.

With rho = mu_s n and x = eta - eta_top, a segment of eos/segments.py is

    sigma = sigma_top + g x                    P   = P_top + (rho sigma - rho_top sigma_top)/(1 + g)
    L = ln(rho/rho_top) = ln(sigma/sigma_top)/g    eps = rho (1 + eta) - P

Unlike the stored P_0 and A, these coordinates cause no cancellation in single precision.
"""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.eos.segments import Segment, compute_sigma, compute_top_pressure, read_segment
from eos_tov.solver.step_control import Point

# The coordinates of row k start at index ROW_SIZE * k, so that its top eta is the next row's
# bottom. Index 0, whose eta is always zero, holds ln mu_s instead.
BOTTOM_ETA, LOG_RHO, SIGMA, EXPONENT, PRESSURE, TOP_ETA = range(6)
ROW_SIZE, LOG_POTENTIAL = 5, 0

_MAX_SERIES_ARGUMENT = 1e-4  # of g L


class Partials(NamedTuple):
    """Derivatives of a quantity at fixed x by the coordinates of its segment, and by x."""

    log_rho: float
    sigma: float
    exponent: float
    x: float


def compute_coordinates(tables: np.ndarray) -> np.ndarray:
    """(..., ROW_SIZE * rows + 1), from (..., rows, FIELDS) tables."""
    top = Segment(*np.moveaxis(tables, -1, 0))
    log_rho, sigma = np.log(top.surface_potential * top.density), compute_sigma(top, top.eta)
    rows = np.stack([log_rho, sigma, top.exponent, compute_top_pressure(top), top.eta], axis=-1)
    log_potential = np.log(np.asarray(top.surface_potential)[..., :1])
    return np.concatenate([log_potential, rows.reshape(*tables.shape[:-2], -1)], axis=-1)


@device_function
def differentiate_log_rho(segment: Segment, point: Point) -> Partials:
    g, x = segment.exponent, point.eta - segment.eta
    inverse_sigma = 1.0 / compute_sigma(segment, point.eta)
    log_ratio = math.log(point.density / segment.density)
    if abs(g * log_ratio) < _MAX_SERIES_ARGUMENT:
        by_exponent = log_ratio * log_ratio * (g * log_ratio / 6.0 - 0.5)
    else:
        by_exponent = (x * inverse_sigma - log_ratio) / g
    by_sigma = -x * inverse_sigma / compute_sigma(segment, segment.eta)
    return Partials(1.0, by_sigma, by_exponent, inverse_sigma)


@device_function
def differentiate_matter(segment: Segment, point: Point) -> tuple[Partials, Partials]:
    """The derivatives of eps + P = rho (1 + eta), without its explicit eta, and of P - P_top."""
    rho, top_rho = (
        segment.surface_potential * point.density,
        segment.surface_potential * segment.density,
    )
    log = differentiate_log_rho(segment, point) if rho > 0.0 else Partials(0.0, 0.0, 0.0, 0.0)
    scale, enthalpy = 1.0 / (1.0 + segment.exponent), rho * (1.0 + point.eta)
    product = rho * compute_sigma(segment, point.eta)
    drop = scale * (product - top_rho * compute_sigma(segment, segment.eta))
    return (
        Partials(enthalpy, enthalpy * log.sigma, enthalpy * log.exponent, enthalpy * log.x),
        Partials(
            drop,
            scale * (product * log.sigma + rho - top_rho),
            scale * (product * log.exponent + rho * (point.eta - segment.eta) - drop),
            rho,
        ),
    )


@device_function
def extend_polytrope_tangent(
    table: np.ndarray, row: int, log_pressure_slopes: tuple[float, float], tangent: np.ndarray
) -> None:
    """Fill a polytrope's row from the row below, and from d ln P at its two fixed densities."""
    below, top, first = read_segment(table, row - 1), read_segment(table, row), ROW_SIZE * row
    tangent[first + TOP_ETA] = tangent[first + BOTTOM_ETA]
    low, high = log_pressure_slopes
    if low != 0.0 or high != 0.0:
        by_exponent = (high - low) / math.log(top.density / below.density)
        by_sigma = compute_sigma(top, top.eta) * (high + by_exponent / (1.0 + top.exponent))
        log_rho = differentiate_log_rho(top, Point(below.eta, below.density))
        tangent[first + SIGMA], tangent[first + EXPONENT] = by_sigma, by_exponent
        tangent[first + PRESSURE] = compute_top_pressure(top) * high
        shift = log_rho.sigma * by_sigma + log_rho.exponent * by_exponent
        tangent[first + TOP_ETA] += shift / log_rho.x
