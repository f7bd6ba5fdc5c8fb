"""Posterior samples or a likelihood grid of a star's mass and radius."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.likelihood.binary import add_logarithms
from eos_tov.likelihood.groups import (
    CHI_SQUARED,
    LOG_LIKELIHOOD,
    POSITION,
    DeviceTerm,
    TermData,
    TermInputs,
)
from eos_tov.likelihood.mass_radius import evaluate_gaussian, pack_gaussian, read_gaussian
from eos_tov.likelihood.quadrature import integrate_mass_radius
from eos_tov.likelihood.spans import find_nearest_span
from eos_tov.observations.model import Observation
from eos_tov.observations.pdf import GriddedPdf

# Samples say nothing beyond the last of them, so a faint, wide Gaussian continues the density.
TAIL_WEIGHT, TAIL_WIDTH = 1e-5, 2.0
_NEGLIGIBLE_TAIL = 1e-4  # of L, for a tail that has its peak at every mass
_EMPTY_HEIGHT = 1e-4  # of the peak: below it, a residual is that of the error bars
_PEAK = 4  # the entry of the box, after its corners


@device_function
def _evaluate_grid(inputs: TermInputs, eos: int, data: TermData, term: int) -> float:
    """Within the grid, chi^2 is -2 ln of the highest density on the sequence over the peak's."""
    lines, output = inputs.polylines, inputs.output
    tail, box = read_gaussian(data[0][term]), data[1][term]
    total, highest, position = integrate_mass_radius(lines, eos, data[2][term], box)
    if output == LOG_LIKELIHOOD:
        height = tail.stretch * max(tail.radius.inverse_minus, tail.radius.inverse_plus)
        max_weight = find_nearest_span(lines, eos, tail.mass)[2]
        if TAIL_WEIGHT * max_weight * height < _NEGLIGIBLE_TAIL * math.sqrt(2.0 * math.pi) * total:
            return math.log(total)
    elif highest > _EMPTY_HEIGHT * box[_PEAK]:
        return position if output == POSITION else -2.0 * math.log(min(highest / box[_PEAK], 1.0))
    value = evaluate_gaussian(lines, eos, tail, output)
    if output == LOG_LIKELIHOOD:
        log_total = math.log(total) if total > 0.0 else -math.inf
        return add_logarithms(log_total, math.log(TAIL_WEIGHT) + value)
    if output == CHI_SQUARED:
        return max(TAIL_WIDTH * TAIL_WIDTH * value, -2.0 * math.log(_EMPTY_HEIGHT))
    return value


class TabulatedTerm(DeviceTerm):
    star_count = 1

    def __init__(self, row: Observation, pdf: GriddedPdf) -> None:
        tail, self.rtol = pack_gaussian(row, TAIL_WIDTH)
        box = np.array([*pdf.low, *pdf.high, pdf.values.max()], float)
        self.name, self.function = row.name, _evaluate_grid
        self.arrays = tail, box, np.asarray(pdf.values, np.float32)
