"""The integral of a gridded density in mass and radius along stellar sequences."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.likelihood.spans import is_span_within
from eos_tov.solver.polyline import POINT_MASS, POINT_RADIUS, Polylines, find_chord

_MAX_STEPS = 1000  # along one chord


@device_function
def _clip_chord(start: float, change: float, cell_count: int) -> tuple[float, float]:
    """The fractions of a chord at which it enters and leaves the grid along one axis."""
    if min(start, start + change) >= 0.0 and max(start, start + change) <= cell_count:
        return 0.0, 1.0
    change = change if change != 0.0 else 1e-300
    a, b = -start / change, (cell_count - start) / change
    return max(min(a, b), 0.0), min(max(a, b), 1.0)


@device_function
def integrate_mass_radius(
    lines: Polylines, eos: int, values: np.ndarray, box: np.ndarray
) -> tuple[float, float, float]:
    """The integral over mass, and the highest density met and its position.

    By the midpoint rule, in steps of at most one cell. `box` holds the lowest mass and radius of
    the grid, and then the highest.
    """
    points, mass_cells, radius_cells = lines.points, values.shape[0] - 1, values.shape[1] - 1
    mass_scale, radius_scale = mass_cells / (box[2] - box[0]), radius_cells / (box[3] - box[1])
    total, highest, position = 0.0, 0.0, math.nan
    for span in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        if not is_span_within(lines, span, (box[0], box[2])):
            continue
        for chord in range(find_chord(lines, span, box[0]), lines.last[span]):
            dm = points[POINT_MASS, chord + 1] - points[POINT_MASS, chord]
            dr = points[POINT_RADIUS, chord + 1] - points[POINT_RADIUS, chord]
            x, dx = mass_scale * (points[POINT_MASS, chord] - box[0]), mass_scale * dm  # in cells
            y, dy = radius_scale * (points[POINT_RADIUS, chord] - box[1]), radius_scale * dr
            if x > mass_cells:
                break
            by_mass, by_radius = _clip_chord(x, dx, mass_cells), _clip_chord(y, dy, radius_cells)
            start, stop = max(by_mass[0], by_radius[0]), min(by_mass[1], by_radius[1])
            if start >= stop:
                continue
            step_count = 1 + int(min((stop - start) * max(dx, abs(dy)), _MAX_STEPS))
            width, part = (stop - start) / step_count, 0.0
            for step in range(step_count):
                fraction = start + (step + 0.5) * width
                s, t = x + fraction * dx, y + fraction * dy
                i, j = max(min(int(s), mass_cells - 1), 0), max(min(int(t), radius_cells - 1), 0)
                below = values[i, j] + (t - j) * (values[i, j + 1] - values[i, j])
                above = values[i + 1, j] + (t - j) * (values[i + 1, j + 1] - values[i + 1, j])
                height = below + (s - i) * (above - below)
                part += height
                if height > highest:
                    highest, position = height, chord + fraction
            total += lines.weight[span] * width * dm * part
    return total, highest, position
