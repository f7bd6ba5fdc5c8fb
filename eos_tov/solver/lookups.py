"""Look-ups along the polylines of a whole batch."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.solver.backend import CPU, Backend
from eos_tov.solver.polyline import Polylines, get_mass_bounds, interpolate_point, locate_mass

type _Query = tuple[np.ndarray, int]


@device_function
def _locate_entry(lines: Polylines, eos: int, query: _Query, star: int) -> float:
    masses, twin = query
    return locate_mass(lines, eos, masses[eos if len(masses) > 1 else 0, star], twin)


@device_function
def _interpolate_entry(lines: Polylines, eos: int, query: _Query, star: int) -> float:
    positions, field = query
    position = positions[eos, star]
    return math.nan if math.isnan(position) else interpolate_point(lines, field, position)


@device_function
def _measure_entry(lines: Polylines, eos: int, unused: int, column: int) -> float:
    total = 0.0
    for span in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        low, high = get_mass_bounds(lines, span)
        total += lines.weight[span] * (high - low)
    return total


def locate_masses(lines: Polylines, masses: np.ndarray, twin: int) -> np.ndarray:
    """The fractional point indices of one row of masses, or of a row for each EoS."""
    positions = np.empty((len(lines.span_offsets) - 1, masses.shape[1]))
    CPU.tabulate(_locate_entry, lines, (np.array(masses, order="C"), int(twin)), positions)
    return positions


def interpolate_points(lines: Polylines, field: int, positions: np.ndarray) -> np.ndarray:
    """At an entry or a row of `positions` for each EoS. NaN stays NaN."""
    rows = np.array(positions if positions.ndim == 2 else positions[:, None], float, order="C")
    values = np.empty(rows.shape)
    CPU.tabulate(_interpolate_entry, lines, (rows, field), values)
    return values.reshape(positions.shape)


def measure_mass_ranges(backend: Backend, lines: Polylines) -> np.ndarray:
    """The weighted length of each EoS's spans, in Msun."""
    lengths = backend.allocate("mass ranges", (len(lines.span_offsets) - 1, 1))
    backend.tabulate(_measure_entry, lines, 0, lengths)
    return backend.download(lengths)[:, 0]
