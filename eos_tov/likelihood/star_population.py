"""Weights the spans of stellar sequences by the population of stars (see population.py)."""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.likelihood.population import BIN_WIDTH
from eos_tov.likelihood.spans import append_span
from eos_tov.solver.backend import Array, Backend
from eos_tov.solver.polyline import Polylines, get_mass_bounds, locate_on_span
from eos_tov.solver.spans import POINT_COUNT, SIZE_FIELDS, SPAN_COUNT
from eos_tov.solver.tracing import allocate_polylines


class _Source(NamedTuple):
    lines: Polylines
    parameters: Array  # a row of the values of STAR_HYPERPRIORS for each EoS


@device_function
def _compute_gaussian_mass(low: float, high: float, mean: float, width: float) -> float:
    scale = math.copysign(1.0 / (math.sqrt(2.0) * width), low + high - 2.0 * mean)
    return 0.5 * abs(math.erfc(scale * (low - mean)) - math.erfc(scale * (high - mean)))


@device_function
def _find_bins(source: _Source, eos: int, span: int) -> tuple[float, float, int, int]:
    """A span's masses within the population; and the first bin and the number of bins of those."""
    lines, max_mass = source.lines, 0.0
    for other in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        max_mass = max(max_mass, get_mass_bounds(lines, other)[1])
    low, high = get_mass_bounds(lines, span)
    low, high = max(low, source.parameters[eos, 0]), min(high, source.parameters[eos, 1] * max_mass)
    first = int(low / BIN_WIDTH + 1e-6)
    count = max(int((high - 1e-9) / BIN_WIDTH) + 1 - first, 1) if low < high - 1e-9 else 0
    return low, high, first, count


@device_function
def _count_sizes(source: _Source, eos: int, sizes: np.ndarray) -> None:
    lines, span_count, point_count = source.lines, 0, 0
    for span in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        bin_count = _find_bins(source, eos, span)[3]
        span_count += bin_count
        point_count += lines.last[span] - lines.first[span] + 2 * bin_count
    sizes[SPAN_COUNT, eos], sizes[POINT_COUNT, eos] = span_count, point_count


@device_function
def _weigh_spans(source: _Source, eos: int, target: tuple[Polylines, np.ndarray]) -> None:
    """Cut one EoS's spans at the mass bins, and weight each by the population's mean density."""
    lines, parameters, (out, point_offsets) = source.lines, source.parameters[eos], target
    span, point, peak_total, power_total = out.span_offsets[eos], point_offsets[eos], 1.0, 1.0
    for is_final in range(2):  # the first pass normalizes both parts
        peak_scale = parameters[4] / (peak_total + 1e-300)
        power_scale = (1.0 - parameters[4]) / (power_total + 1e-300)
        peak_total = power_total = 0.0
        for whole in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
            low, top, first_bin, bin_count = _find_bins(source, eos, whole)
            start = locate_on_span(lines, whole, low)
            for edge in range(first_bin + 1, first_bin + bin_count + 1):
                high = min(edge * BIN_WIDTH, top)
                peak = _compute_gaussian_mass(low, high, parameters[2], parameters[3]) + 1e-250
                power = (high - low) * (0.5 * (low + high)) ** -parameters[5]
                peak_total += lines.weight[whole] * peak
                power_total += lines.weight[whole] * power
                if is_final:
                    mass = lines.weight[whole] * (peak_scale * peak + power_scale * power)
                    stop = locate_on_span(lines, whole, high)
                    point = append_span(lines, start, stop, mass / (high - low), out, span, point)
                    start, span = stop, span + 1
                low = high


def apply_star_population(backend: Backend, lines: Polylines, parameters: Array) -> Polylines:
    source, count = _Source(lines, parameters), len(parameters)
    sizes = backend.allocate("sizes", (SIZE_FIELDS, count), np.int64)
    backend.run(_count_sizes, count, source, sizes)
    target = allocate_polylines(backend, "weighted", sizes)
    backend.run(_weigh_spans, count, source, target)
    return target[0]
