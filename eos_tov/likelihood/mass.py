"""A mass alone: L is the measurement's probability over the masses of the stable stars."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.likelihood.groups import DeviceTerm, TermData, TermInputs
from eos_tov.likelihood.measurement import (
    LOG_TWO_PI,
    build_measurement,
    compute_log_integral,
    find_window,
    read_measurement,
    standardize,
)
from eos_tov.likelihood.spans import compute_weight_margin, find_nearest_span, is_span_within
from eos_tov.likelihood.term import SourceMatch, build_match, compute_required_rtol
from eos_tov.observations.model import Observation
from eos_tov.solver.polyline import get_mass_bounds
from eos_tov.solver.sequences import StellarSequences

_NEGLIGIBLE = 40.0  # in chi^2, beyond the nearest star


@device_function
def _integrate_mass(inputs: TermInputs, eos: int, data: TermData, term: int) -> float:
    lines, mass = inputs.polylines, read_measurement(data[0][term], 0)
    nearest, distance, max_weight = find_nearest_span(lines, eos, mass)
    if nearest < 0:
        return -math.inf
    offset, total = distance * distance, 0.0
    margin = _NEGLIGIBLE + compute_weight_margin(max_weight, lines.weight[nearest])
    window = find_window(mass, 1.001 * offset + margin)
    for span in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        if is_span_within(lines, span, window):
            low, high = get_mass_bounds(lines, span)
            integral = compute_log_integral(standardize(mass, low), standardize(mass, high))
            total += lines.weight[span] * math.exp(min(integral + 0.5 * offset, 1.0))
    return math.log(total) - 0.5 * (offset + LOG_TWO_PI) if total > 0.0 else -math.inf


class MassTerm(DeviceTerm):
    star_count = 1

    def __init__(self, row: Observation) -> None:
        self.name, self._measurement = row.name, build_measurement(*row[1:4])
        self.function, self.arrays = _integrate_mass, (np.array(self._measurement),)
        self.rtol = compute_required_rtol(min(row[2:4]) / row.mass)

    def match(self, sequences: StellarSequences) -> SourceMatch:
        mass = np.clip(self._measurement.value, sequences.min_mass, None)
        mass = np.fmax(np.minimum(mass, sequences.max_mass), sequences.min_mass)
        chi_squared = standardize(self._measurement, mass) ** 2
        match = build_match(sequences, chi_squared, sequences.locate(mass))
        return match._replace(radius=np.full(len(sequences), np.nan))
