"""The derived quantities by which a sampler separates modes and judges convergence."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.eos.segments import ETA
from eos_tov.likelihood.batches import SolvedBatch
from eos_tov.likelihood.groups import TermInputs
from eos_tov.solver.polyline import POINT_RADIUS, interpolate_point, locate_mass

_MASSES = (1.0, 1.4, 1.8)  # Msun
FEATURE_COUNT = 1 + len(_MASSES)


@device_function
def _compute_entry(inputs: TermInputs, eos: int, min_mass: float, column: int) -> float:
    lines, max_mass, table = inputs.polylines, inputs.max_mass[eos], inputs.tables[eos]
    if column == FEATURE_COUNT:
        return 1.0 if math.isfinite(table[len(table) - 1, ETA]) else 0.0
    if column == 0 or math.isnan(max_mass):
        return 0.0 if math.isnan(max_mass) else max_mass
    position = locate_mass(lines, eos, max(min(_MASSES[column - 1], max_mass), min_mass), 0)
    return 0.0 if math.isnan(position) else interpolate_point(lines, POINT_RADIUS, position)


def compute_features(batch: SolvedBatch, min_mass: float) -> tuple[np.ndarray, np.ndarray]:
    """Whether each EoS is valid; and its Mmax and three radii, or zero where there is none.

    Above Mmax the heaviest star stands in, so that each is continuous.
    """
    out = batch.backend.allocate("features", (len(batch.inputs.tables), FEATURE_COUNT + 1))
    batch.backend.tabulate(_compute_entry, batch.inputs, float(min_mass), out)
    values = batch.backend.download(out)
    return values[:, FEATURE_COUNT] == 1, values[:, :FEATURE_COUNT]
