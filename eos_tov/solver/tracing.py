"""Traces the stable branches of a scan as polylines, whose chords meet the scan's tolerance."""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.solver.backend import Array, Backend
from eos_tov.solver.cubic import evaluate_cubic, fit_cubics
from eos_tov.solver.nodes import CHORD_COUNT, LOG_ETA
from eos_tov.solver.polyline import POINT_FIELDS, POINT_MASS, Polylines
from eos_tov.solver.scan_stages import BRANCH_COUNT, NODE_COUNT, ScanState
from eos_tov.solver.spans import (
    HIGH,
    LOW,
    POINT_COUNT,
    SIZE_FIELDS,
    SPAN_COUNT,
    SPAN_FIELDS,
    START,
    STOP,
    SUMMARY_FIELDS,
    WEIGHT,
    SpanPlan,
    plan_spans,
)


class _Source(NamedTuple):
    nodes: Array
    counters: Array
    spans: Array
    point_offsets: Array


@device_function
def _move_point(points: np.ndarray, index: int, neighbor: int, mass: float) -> None:
    """Slide the end of a span along its chord to an exact mass, so that spans meet."""
    distance = points[POINT_MASS, neighbor] - points[POINT_MASS, index]
    if distance != 0.0:
        fraction = min(max((mass - points[POINT_MASS, index]) / distance, 0.0), 1.0)
        for field in range(POINT_FIELDS):
            points[field, index] += fraction * (points[field, neighbor] - points[field, index])
    points[POINT_MASS, index] = mass


@device_function
def _trace_span(
    nodes: np.ndarray, count: int, span: np.ndarray, points: np.ndarray, first: int
) -> int:
    """Write two or more points from the index `first`, and give the index of the last."""
    start, stop, low, high = span[START], span[STOP], span[LOW], span[HIGH]
    last, previous_mass, interval = first, -math.inf, int(start)
    while interval < stop:
        log_mass, log_radius, log_lambda = fit_cubics(nodes, count, interval)
        left, right = nodes[interval, LOG_ETA], nodes[interval + 1, LOG_ETA]
        x0, chord_count = max(start - interval, 0.0), int(nodes[interval, CHORD_COUNT])
        step = (min(stop - interval, 1.0) - x0) / chord_count
        for i in range(0 if interval <= start else 1, chord_count + 1):
            x = x0 + i * step
            mass = math.exp(evaluate_cubic(log_mass, x))
            # A dip within the tolerance is skipped. A point up to `low` replaces the first.
            if mass > previous_mass and (previous_mass < high or last == first):
                last += mass > low and i > 0
                points[0, last], points[1, last] = mass, math.exp(evaluate_cubic(log_radius, x))
                points[2, last] = evaluate_cubic(log_lambda, x)
                points[3, last], previous_mass = left + x * (right - left), mass
        interval += 1
    if last == first:  # a span as narrow as the rounding of its masses
        last += 1
        for field in range(POINT_FIELDS):
            points[field, last] = points[field, first]
    _move_point(points, first, first + 1, low)
    _move_point(points, last, last - 1, high)
    return last


@device_function
def _trace_spans(source: _Source, eos: int, lines: Polylines) -> None:
    nodes, count = source.nodes[eos], source.counters[NODE_COUNT, eos]
    point, first_span = source.point_offsets[eos], lines.span_offsets[eos]
    for span in range(first_span, lines.span_offsets[eos + 1]):
        planned = source.spans[eos, span - first_span]
        last = _trace_span(nodes, count, planned, lines.points, point)
        lines.first[span], lines.last[span], lines.weight[span] = point, last, planned[WEIGHT]
        point = last + 1
    for unused in range(point, source.point_offsets[eos + 1]):
        for field in range(POINT_FIELDS):
            lines.points[field, unused] = lines.points[field, point - 1]


def allocate_polylines(backend: Backend, name: str, sizes: Array) -> tuple[Polylines, Array]:
    """For the (SIZE_FIELDS, n_eos) `sizes`. Also gives where the points of each EoS start."""
    span_offsets, span_count = backend.accumulate(f"{name} span offsets", sizes[SPAN_COUNT])
    point_offsets, point_count = backend.accumulate(f"{name} point offsets", sizes[POINT_COUNT])
    lines = Polylines(
        backend.allocate(f"{name} points", (POINT_FIELDS, point_count)),
        span_offsets,
        backend.allocate(f"{name} first", (span_count,), np.int64),
        backend.allocate(f"{name} last", (span_count,), np.int64),
        backend.allocate(f"{name} weight", (span_count,)),
    )
    return lines, point_offsets


def build_polylines(backend: Backend, state: ScanState, min_mass: float) -> tuple[Polylines, Array]:
    """Of the stars from `min_mass` up; and the (SUMMARY_FIELDS, n_eos) summary of all of them."""
    count, branch_count = len(state.tables), backend.find_maxima(state.counters)[BRANCH_COUNT]
    plan = SpanPlan(
        backend.allocate("branches", (count, branch_count, SPAN_FIELDS)),
        backend.allocate("spans", (count, branch_count * (2 * branch_count - 1), SPAN_FIELDS)),
        backend.allocate("sizes", (SIZE_FIELDS, count), np.int64),
        backend.allocate("summary", (SUMMARY_FIELDS, count)),
        float(min_mass),
    )
    backend.run(plan_spans, count, state, plan)
    lines, point_offsets = allocate_polylines(backend, "traced", plan.sizes)
    source = _Source(state.nodes, state.counters, plan.spans, point_offsets)
    backend.run(_trace_spans, count, source, lines)
    return lines, plan.summary
