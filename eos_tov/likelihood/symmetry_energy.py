"""A Gaussian in the symmetry energy J and its slope L, for priors that have them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from eos_tov.likelihood.measurement import decorrelate
from eos_tov.likelihood.term import ParameterizedSequences
from eos_tov.observations.symmetry_energy import SymmetryEnergy
from eos_tov.priors.base import Parameters
from eos_tov.solver.sequences import StellarSequences


def compute_peak_log_likelihood(measurement: SymmetryEnergy) -> float:
    """ln L + chi^2 / 2: the normalization of the Gaussian, per MeV along each axis."""
    errors = [x for x in (measurement.energy_err, measurement.slope_err) if x is not None]
    variances = math.prod(2 * math.pi * error**2 for error in errors)
    return -0.5 * math.log(variances * (1 - measurement.correlation**2))


def _compute_residual(x: np.ndarray, value: float | None, error: float | None) -> np.ndarray:
    return np.zeros_like(x) if value is None or error is None else (x - value) / error


@dataclass(frozen=True)
class SymmetryEnergyTerm:
    measurement: SymmetryEnergy
    compute_symmetry_energy: Callable[[Parameters], tuple[np.ndarray, np.ndarray]]  # the prior's
    uses_parameters = True

    @property
    def name(self) -> str:
        return self.measurement.name

    def compute_log_likelihood(self, sequences: StellarSequences) -> np.ndarray:
        return self.evaluate_parameters(cast(ParameterizedSequences, sequences).parameters)

    def evaluate_parameters(self, parameters: Parameters) -> np.ndarray:
        """It needs no star."""
        measured = self.measurement
        energy, slope = self.compute_symmetry_energy(parameters)
        a = _compute_residual(energy, measured.energy, measured.energy_err)
        b = _compute_residual(slope, measured.slope, measured.slope_err)
        chi_squared = a**2 + decorrelate(a, b, measured.correlation) ** 2
        return compute_peak_log_likelihood(measured) - 0.5 * chi_squared
