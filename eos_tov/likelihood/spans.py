"""Parts of the spans of polylines: copying one, and finding those near a measured mass."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.likelihood.measurement import Measurement
from eos_tov.solver.polyline import Polylines, get_mass_bounds, interpolate_point


@device_function
def append_span(
    lines: Polylines,
    start: float,
    stop: float,
    weight: float,
    out: Polylines,
    span: int,
    point: int,
) -> int:
    """Copy the part between two positions as `span` of `out`, from `point` on. Give the next."""
    out.first[span], out.weight[span] = point, weight
    for index in range(int(start), int(math.ceil(stop)) + 1):  # noqa: RUF046 (a float in CUDA)
        for field in range(lines.points.shape[0]):
            out.points[field, point] = interpolate_point(lines, field, min(max(index, start), stop))
        point += 1
    out.last[span] = point - 1
    return point


def allocate_parts(lines: Polylines, span_count: int) -> Polylines:
    """Room for the points of `lines`, cut into at most `span_count` spans."""
    points = np.zeros((len(lines.points), lines.points.shape[1] + 2 * span_count))
    first, last = np.empty((2, span_count), np.int64)
    return Polylines(points, np.zeros_like(lines.span_offsets), first, last, np.empty(span_count))


def trim_polylines(lines: Polylines) -> Polylines:
    """Without the spans that were allocated and not used."""
    return Polylines(*lines[:2], *(x[: lines.span_offsets[-1]] for x in lines[2:]))


@device_function
def find_nearest_span(lines: Polylines, eos: int, mass: Measurement) -> tuple[int, float, float]:
    """The nearest span of positive weight, or -1; its distance in sigmas; the largest weight."""
    nearest, distance, max_weight = -1, math.inf, 0.0
    for span in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        low, high = get_mass_bounds(lines, span)
        gap = max((low - mass.value) * mass.inverse_plus, (mass.value - high) * mass.inverse_minus)
        max_weight = max(max_weight, lines.weight[span])
        if gap < distance and lines.weight[span] > 0.0:
            nearest, distance = span, gap
    return nearest, max(distance, 0.0), max_weight


@device_function
def compute_weight_margin(max_weight: float, weight: float) -> float:
    """The chi^2 that the heaviest span's weight makes up for, against a span of this weight."""
    return 0.0 if weight == max_weight else 2.0 * (math.log(max_weight) - math.log(weight))


@device_function
def is_span_within(lines: Polylines, span: int, window: tuple[float, float]) -> bool:
    """Whether it has weight, and masses in the window."""
    low, high = get_mass_bounds(lines, span)
    return low <= window[1] and window[0] <= high and lines.weight[span] > 0.0
