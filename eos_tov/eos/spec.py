"""Integrates the first law upward through segment specifications, to make a segment table."""

import math
from collections.abc import Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.compiled import device_function, run_parallel, stack_kernel
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import (
    FIELDS,
    Segment,
    compute_box_cox,
    compute_density,
    compute_energy_and_pressure,
    compute_sound_speed_squared,
    compute_top_pressure,
    read_segment,
    write_segment,
)
from eos_tov.units import BARYON_MASS

MAX_DRAWN_GAMMA = 5.0
_MAX_ENERGY_DENSITY = 1e300  # MeV/fm^3: beyond it, intermediate products may overflow


class SegmentType(IntEnum):
    """How a segment continues the matter below it, and what its value means."""

    POLYTROPE = 0  # Gamma
    POLYTROPE_TO_PRESSURE = 1  # the pressure at its top
    SOUND_SPEED = 2  # cs^2; zero makes a density jump
    CAUSAL_POLYTROPE = 3  # a fraction of the way from Gamma = 1 to the largest causal Gamma
    PAPER_POLYTROPE = 4  # the same, but causality is imposed only at the bottom of the segment
    CONTINUE_TO_LIGHT_SPEED = 5  # none: the polytrope below extends until cs = c, or to the top
    ENERGY_JUMP = 6  # the relative jump of eps at constant P and mu, which also sets the top


class SegmentSpec(NamedTuple):
    segment_type: SegmentType | np.ndarray
    top: ArrayLike  # fm^-3
    value: ArrayLike


class PiecewiseEosSpec(NamedTuple):
    """A batch of EoSs before integration: a base table, and the segments above it."""

    bases: np.ndarray  # (1 or n_eos, rows, FIELDS)
    types: np.ndarray  # (n_eos, segments), as are `tops` and `values`
    tops: np.ndarray
    values: np.ndarray

    @property
    def table_shape(self) -> tuple[int, int, int]:
        return len(self.types), self.bases.shape[1] + self.types.shape[1], FIELDS


def build_surface_polytrope(
    density: ArrayLike, pressure: ArrayLike, gamma: ArrayLike, potential: float = BARYON_MASS
) -> np.ndarray:
    """One-row tables: the polytrope that runs from vacuum up to the given point."""
    n, p, g = np.broadcast_arrays(density, pressure, np.subtract(gamma, 1.0))
    eta = (1 + g) / g * p / (potential * n)
    return np.stack(np.broadcast_arrays(n, eta, 0.0, g, 0.0, potential), axis=-1)[..., None, :]


def build_spec(base: np.ndarray, segments: Sequence[SegmentSpec]) -> PiecewiseEosSpec:
    """Broadcast the base and the segments against each other."""
    bases = np.ascontiguousarray(base.reshape(-1, *base.shape[-2:]))
    fields = [[np.asarray(x) for x in field] for field in zip(*segments, strict=True)] or [[]] * 3
    (count,) = np.broadcast_shapes(len(bases), *{x.shape for field in fields for x in field})
    shape = (count, len(segments))
    spec = PiecewiseEosSpec(bases, np.empty(shape, np.int8), np.empty(shape), np.empty(shape))
    for array, field in zip(spec[1:], fields, strict=True):
        array[:] = [0 if x.ndim else x for x in field]  # shared values, in one contiguous pass
        for i, x in enumerate(field):
            if x.ndim:
                array[:, i] = x
    return spec


def integrate_spec(spec: PiecewiseEosSpec, *, single: bool = False) -> EquationOfState:
    """A member with a NaN in `spec`, or whose P or eps overflows, gets a table of NaN."""
    tables = np.empty(spec.table_shape)
    run_parallel(partial(_integrate_rows, spec, tables), len(tables), grain=2048)
    return EquationOfState(tables[0] if single else tables)


@device_function
def _extend_polytrope(below: Segment, top: float, gamma: float) -> Segment:
    g, potential = gamma - 1.0, below.surface_potential
    sigma = gamma * compute_top_pressure(below) / (potential * below.density)
    eta = below.eta + sigma * compute_box_cox(g, math.log(top / below.density))
    return Segment(top, eta, sigma - g * below.eta, g, 0.0, potential)


@device_function
def extend_constant_sound_speed(below: Segment, top: float, cs2: float) -> Segment:
    potential = below.surface_potential
    eta = below.eta + (1.0 + below.eta) * math.expm1(cs2 * math.log(top / below.density))
    enthalpy_density = potential * below.density * (1.0 + below.eta)
    offset = compute_top_pressure(below) - enthalpy_density * cs2 / (1.0 + cs2)
    return Segment(top, eta, cs2, cs2, offset, potential)


@device_function
def _extend_energy_jump(below: Segment, relative_jump: float) -> Segment:
    """eps + P = mu n, so n jumps by the same factor as eps + P."""
    energy, pressure = compute_energy_and_pressure(below, below.eta, below.density)
    top = below.density * (1.0 + relative_jump * energy / (energy + pressure))
    return extend_constant_sound_speed(below, top, 0.0)


@device_function
def _compute_max_gamma(below: Segment, top: float, causal_at_top: bool) -> float:
    """min(5, Gamma_luminal). cs is monotonic in a polytrope, so its ends suffice."""
    energy, pressure = compute_energy_and_pressure(below, below.eta, below.density)
    luminal = (energy + pressure) / pressure
    gamma = min(MAX_DRAWN_GAMMA, luminal)
    if not causal_at_top:
        return gamma
    # At the top, cs > c where Gamma (1 + (Gamma - 2) growth) > luminal. That is convex in Gamma
    # above 2, so Newton's method converges to the root from above.
    log_ratio = math.log(top / below.density)
    for _ in range(30):
        growth = compute_box_cox(gamma - 1.0, log_ratio)
        excess = gamma * (1.0 + (gamma - 2.0) * growth) - luminal
        if excess <= 1e-14 * luminal:
            break
        growth_slope = (log_ratio * (1.0 + (gamma - 1.0) * growth) - growth) / (gamma - 1.0)
        gamma -= excess / (
            1.0 + 2.0 * (gamma - 1.0) * growth + gamma * (gamma - 2.0) * growth_slope
        )
    return gamma


@device_function
def _extend_to_light_speed(below: Segment, top: float) -> Segment:
    gamma = below.exponent + 1.0
    extended = _extend_polytrope(below, top, gamma)
    if extended.exponent <= 1.0 or compute_sound_speed_squared(extended, extended.eta) <= 1.0:
        return extended
    luminal_density = compute_density(
        extended, (1.0 - extended.intercept) / (extended.exponent - 1.0)
    )
    return _extend_polytrope(below, min(top, max(luminal_density, below.density)), gamma)


@device_function
def _extend_segment(below: Segment, segment_type: int, top: float, value: float) -> Segment:
    if segment_type == SegmentType.SOUND_SPEED:
        return extend_constant_sound_speed(below, top, value)
    if segment_type == SegmentType.CONTINUE_TO_LIGHT_SPEED:
        return _extend_to_light_speed(below, top)
    if segment_type == SegmentType.ENERGY_JUMP:
        return _extend_energy_jump(below, value)
    gamma = value
    if segment_type == SegmentType.POLYTROPE_TO_PRESSURE:
        gamma = math.log(value / compute_top_pressure(below)) / math.log(top / below.density)
    elif segment_type != SegmentType.POLYTROPE:
        gamma = 1.0 + value * (
            _compute_max_gamma(below, top, segment_type == SegmentType.CAUSAL_POLYTROPE) - 1.0
        )
    return _extend_polytrope(below, top, gamma)


@device_function
def integrate_segments(
    base: np.ndarray, types: np.ndarray, tops: np.ndarray, values: np.ndarray, table: np.ndarray
) -> None:
    """Fill the table of one EoS."""
    rows = base.shape[0]
    for row in range(rows):
        write_segment(table, row, read_segment(base, row))
    segment = read_segment(base, rows - 1)
    for index in range(types.shape[0]):
        segment = _extend_segment(segment, types[index], tops[index], values[index])
        write_segment(table, rows + index, segment)


@device_function
def integrate_member(spec: PiecewiseEosSpec, eos: int, tables: np.ndarray) -> None:
    """Fill tables[eos], with NaN if `spec` has one or if P or eps overflows."""
    table, base = tables[eos], spec.bases[eos % len(spec.bases)]
    integrate_segments(base, spec.types[eos], spec.tops[eos], spec.values[eos], table)
    top = read_segment(table, len(table) - 1)  # NaN and infinity propagate upward
    energy, pressure = compute_energy_and_pressure(top, top.eta, top.density)
    if not abs(energy) + abs(pressure) < _MAX_ENERGY_DENSITY:
        for row in range(len(table)):
            for field in range(FIELDS):
                table[row, field] = math.nan


@stack_kernel
def _integrate_rows(spec: PiecewiseEosSpec, tables: np.ndarray, start: int, stop: int) -> None:
    for eos in range(start, stop):
        integrate_member(spec, eos, tables)
