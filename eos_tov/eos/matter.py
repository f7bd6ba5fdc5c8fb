"""Kernels that evaluate a segment table: the state at a density, and the causal limit."""

import math

import numpy as np

from eos_tov.compiled import device_function, stack_kernel
from eos_tov.eos.segments import (
    Segment,
    compute_density,
    compute_energy_and_pressure,
    compute_eta,
    compute_sound_speed_squared,
    find_row,
    read_segment,
)

# Rounding must not make matter at exactly the speed of light acausal.
_ROUNDING_MARGIN = 1e-12


@device_function
def compute_segment_matter(segment: Segment, density: float) -> tuple[float, float, float]:
    """P, eps and cs^2."""
    if not 0.0 < density <= segment.density:
        return math.nan, math.nan, math.nan
    eta = compute_eta(segment, density)
    energy, pressure = compute_energy_and_pressure(segment, eta, density)
    return pressure, energy, compute_sound_speed_squared(segment, eta)


@device_function
def compute_matter(table: np.ndarray, density: float) -> tuple[float, float, float]:
    return compute_segment_matter(read_segment(table, find_row(table, density)), density)


@stack_kernel
def fill_matter_rows(
    tables: np.ndarray, density: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    for eos in range(start, stop):
        table, row = tables[eos], density[eos % len(density)]
        for j in range(len(row)):
            out[0, eos, j], out[1, eos, j], out[2, eos, j] = compute_matter(table, row[j])


@device_function
def _find_acausal_density(
    segment: Segment, bottom_eta: float, bottom_density: float, max_cs2: float
) -> float:
    """The density above which cs^2 > max_cs2 in a segment; infinite if there is none."""
    if segment.eta > bottom_eta:
        if compute_sound_speed_squared(segment, bottom_eta) > max_cs2 + _ROUNDING_MARGIN:
            return bottom_density
        if compute_sound_speed_squared(segment, segment.eta) > max_cs2 + _ROUNDING_MARGIN:
            return compute_density(
                segment, (max_cs2 - segment.intercept) / (segment.exponent - max_cs2)
            )
    return math.inf


@device_function
def compute_causal_limit(table: np.ndarray, rounding: float, max_cs2: float) -> float:
    """eps - P increases while cs < c. Return its peak, if it then drops by more than `rounding`.

    Without rounding, that is the first density at which cs^2 exceeds `max_cs2`.
    """
    bottom_eta, bottom_density, peak, limit = 0.0, 0.0, -math.inf, math.inf
    for row in range(table.shape[0]):
        segment = read_segment(table, row)
        density = _find_acausal_density(segment, bottom_eta, bottom_density, max_cs2)
        if density < math.inf and rounding == 0.0:
            return density
        if density < math.inf:
            energy, pressure = compute_energy_and_pressure(
                segment, compute_eta(segment, density), density
            )
            if not energy - pressure <= peak:
                peak, limit = energy - pressure, density
        if limit < math.inf:
            energy, pressure = compute_energy_and_pressure(segment, segment.eta, segment.density)
            if energy - pressure < peak - rounding * (energy + pressure):
                return limit
        bottom_eta, bottom_density = segment.eta, segment.density
    return math.inf


@stack_kernel
def fill_causal_limits(
    tables: np.ndarray, rounding: float, max_cs2: float, limits: np.ndarray
) -> None:
    for eos in range(len(tables)):
        limits[eos] = compute_causal_limit(tables[eos], rounding, max_cs2)
