"""Measures of how stiff, and how nearly conformal, the matter in a star is."""

import numpy as np

from eos_tov.eos.model import EquationOfState, Matter
from eos_tov.eos.segments import DENSITY

_EDGE_OFFSET = 1e-12  # relative: an edge itself belongs to the segment below it


def compute_trace_anomaly(matter: Matter) -> np.ndarray:
    """Delta = 1/3 - P/eps (Fujimoto et al. 2022), which is zero in conformal matter."""
    return 1 / 3 - matter.pressure / matter.energy_density


def compute_peak_sound_speed_squared(eos: EquationOfState, max_density: np.ndarray) -> np.ndarray:
    """The largest cs^2 of each EoS up to its entry of `max_density`.

    cs^2 is monotonic within a segment, so the maximum lies at a segment's edge or at the limit.
    """
    edges = eos.tables[..., DENSITY]
    density = np.minimum(np.hstack([edges, edges * (1 + _EDGE_OFFSET)]), max_density[:, None])
    return np.fmax.reduce(eos[:].matter(density).sound_speed_squared, axis=1)
