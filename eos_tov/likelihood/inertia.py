"""The moments of inertia of the stars that measured masses select. Only these stars are solved."""

import math
from typing import NamedTuple

from eos_tov.compiled import device_function
from eos_tov.likelihood.groups import TermData, TermInputs
from eos_tov.likelihood.measurement import Measurement, find_window, read_measurement
from eos_tov.likelihood.spans import compute_weight_margin, find_nearest_span
from eos_tov.solver.backend import Array, Backend
from eos_tov.solver.nodes import compute_density_at_log_eta
from eos_tov.solver.polyline import (
    POINT_FIELDS,
    POINT_LOG_ETA,
    POINT_LOG_INERTIA,
    POINT_MASS,
    Polylines,
)
from eos_tov.solver.scan_stages import MIN_TOLERANCE
from eos_tov.solver.single_star import STEP_HISTORY_FIELDS
from eos_tov.solver.structure import solve_star_structure

_WINDOW = 8.0  # sigmas of the mass, in quadrature with those of the nearest star
_SPARE_STEPS = 1024  # beyond one for each segment: four times those of a star at MIN_TOLERANCE


class _Workspace(NamedTuple):
    sources: Array  # a row for each, which starts with the Measurement of its mass
    step_history: Array  # (n_eos, capacity, STEP_HISTORY_FIELDS)
    points: Array  # the result


@device_function
def find_mass_window(lines: Polylines, eos: int, mass: Measurement) -> tuple[float, float]:
    """The masses that a source's integral covers. It is empty if the EoS has no star."""
    span, distance, max_weight = find_nearest_span(lines, eos, mass)
    if span < 0:
        return math.inf, -math.inf
    margin = _WINDOW**2 + compute_weight_margin(max_weight, lines.weight[span])
    return find_window(mass, max(distance**2 + margin, (distance + 1e-3) ** 2))


@device_function
def _solve_points(inputs: TermInputs, eos: int, work: _Workspace) -> None:
    """Both ends of each chord from the lowest to the highest mass of the sources' windows."""
    lines, table, low, high = inputs.polylines, inputs.tables[eos], math.inf, -math.inf
    rtol = max(inputs.rtol, MIN_TOLERANCE)
    for source in range(work.sources.shape[0]):
        window = find_mass_window(lines, eos, read_measurement(work.sources[source], 0))
        low, high = min(low, window[0]), max(high, window[1])
    for span in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        first, last = lines.first[span], lines.last[span]
        for point in range(first, last + 1):
            for field in range(POINT_FIELDS):
                work.points[field, point] = lines.points[field, point]
            work.points[POINT_LOG_INERTIA, point] = math.nan
            before = lines.points[POINT_MASS, max(point - 1, first)]
            if before <= high and low <= lines.points[POINT_MASS, min(point + 1, last)]:
                density = compute_density_at_log_eta(table, lines.points[POINT_LOG_ETA, point])
                observables = solve_star_structure(table, density, rtol, work.step_history[eos])[2]
                work.points[POINT_LOG_INERTIA, point] = math.log(observables[5])


def add_moments_of_inertia(backend: Backend, inputs: TermInputs, data: TermData) -> TermInputs:
    """Give the points the row POINT_LOG_INERTIA, in Msun km^2. It is NaN where none is solved."""
    lines, (count, row_count, _) = inputs.polylines, inputs.tables.shape
    work = _Workspace(
        data[0],
        backend.allocate("step history", (count, row_count + _SPARE_STEPS, STEP_HISTORY_FIELDS)),
        backend.allocate("points with inertia", (POINT_FIELDS + 1, lines.points.shape[1])),
    )
    backend.run(_solve_points, count, inputs, work)
    return inputs._replace(polylines=lines._replace(points=work.points))
