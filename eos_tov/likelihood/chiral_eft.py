"""Chiral EFT's band of pressures, as a hard or soft bound (Koehn et al. 2025, PRX 15, 021014)."""

import math
from typing import Any

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.eos.matter import compute_matter
from eos_tov.eos.model import EquationOfState
from eos_tov.likelihood.groups import DeviceTerm, TermData, TermInputs
from eos_tov.observations.theory import PressureBand

_DECAY = 6.0  # e-folds of the likelihood for each width of the band


@device_function
def _measure_distance(pressure: Any, low: Any, high: Any) -> Any:
    """From the band, in widths. It is exactly zero inside. For numbers, arrays and tensors."""
    below, above = low - pressure, pressure - high
    return 0.5 * ((below + abs(below)) + (above + abs(above))) / (high - low)


@device_function
def _evaluate_band(inputs: TermInputs, eos: int, data: TermData, term: int) -> float:
    """An EoS that ends below the top of the band is excluded."""
    band, is_hard, total = data[0][term], data[1][term, 0], 0.0
    for i in range(band.shape[1]):
        pressure = compute_matter(inputs.tables[eos], band[0, i])[0]
        if not band[1, i] <= pressure <= band[2, i]:
            if is_hard or math.isnan(pressure):
                return -math.inf
            total += _measure_distance(pressure, band[1, i], band[2, i])
    return -_DECAY * total / band.shape[1]


class ChiralEftTerm(DeviceTerm):
    name = "chiral_eft"

    def __init__(self, band: PressureBand, is_hard: bool = False) -> None:
        self.band, self.function = band, _evaluate_band
        self.arrays = np.array(band, float), np.array([is_hard])

    def compute_mean_distance(self, pressure: Any, xp: Any = np) -> Any:
        """Of (EoSs, densities) pressures from the band, in widths. `xp` is NumPy or keras.ops."""
        low, high = (xp.array(edge, dtype=pressure.dtype) for edge in self.band[1:])
        return xp.mean(_measure_distance(pressure, low, high), axis=1)

    def evaluate(self, pressure: Any, xp: Any = np) -> Any:
        """ln L of the soft bound, which has a gradient."""
        return -_DECAY * self.compute_mean_distance(pressure, xp)

    def is_inside(self, eos: EquationOfState) -> np.ndarray:
        """For each EoS of a batch, whether it lies within the band at all of its densities."""
        return self.compute_mean_distance(eos.pressure(self.band.density)) == 0
