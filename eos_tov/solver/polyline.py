"""Stable branches as polylines, and the look-up of a mass along them."""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.compiled import device_function

POINT_MASS, POINT_RADIUS, POINT_LOG_LAMBDA, POINT_LOG_ETA, POINT_FIELDS = range(5)
POINT_LOG_INERTIA = POINT_FIELDS  # a further row, which only solver/inertia.py adds


class Polylines(NamedTuple):
    """A span is a run of points of rising mass, over which the number of twins does not change."""

    points: np.ndarray  # (POINT_FIELDS, points)
    span_offsets: np.ndarray  # (n_eos + 1,): where the spans of each EoS start
    first: np.ndarray  # the point at which each span starts
    last: np.ndarray
    weight: np.ndarray  # of each span: 1 over the number of stable stars of each of its masses


@device_function
def get_mass_bounds(lines: Polylines, span: int) -> tuple[float, float]:
    return lines.points[POINT_MASS, lines.first[span]], lines.points[POINT_MASS, lines.last[span]]


@device_function
def find_chord(lines: Polylines, span: int, mass: float) -> int:
    """The first point of the chord that holds a mass, or of the span's nearest chord."""
    chord, count = lines.first[span], lines.last[span] - lines.first[span]
    while count > 1:  # a binary search that compiles to conditional moves
        half = count >> 1
        chord += half if lines.points[POINT_MASS, chord + half] < mass else 0
        count -= half
    return chord


@device_function
def locate_on_span(lines: Polylines, span: int, mass: float) -> float:
    """The fractional point index of a mass, clipped to the span."""
    chord = find_chord(lines, span, mass)
    low, high = lines.points[POINT_MASS, chord], lines.points[POINT_MASS, chord + 1]
    return chord + min(max((mass - low) / (high - low + 1e-300), 0.0), 1.0)


@device_function
def locate_mass(lines: Polylines, eos: int, mass: float, twin: int) -> float:
    """The fractional point index of a star, or NaN. Twin 0 is the least dense."""
    previous_high = math.nan
    for span in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        low, high = get_mass_bounds(lines, span)
        if low <= mass <= high and not mass == low == previous_high:
            if twin == 0:
                return locate_on_span(lines, span, mass)
            twin -= 1
        previous_high = high
    return math.nan


@device_function
def interpolate_point(lines: Polylines, field: int, position: float) -> float:
    index = int(position)
    below = lines.points[field, index]
    if position == index:  # the next point may not exist
        return below
    return below + (position - index) * (lines.points[field, index + 1] - below)
