"""An upper bound U on the maximum mass: L = the probability that U exceeds Mmax."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.likelihood.groups import DeviceTerm, TermData, TermInputs
from eos_tov.likelihood.measurement import (
    LOG_TWO_PI,
    Measurement,
    build_measurement,
    compute_log_integral,
    read_measurement,
    standardize,
)
from eos_tov.likelihood.term import SourceMatch
from eos_tov.observations.model import Observation
from eos_tov.solver.sequences import StellarSequences

_HARD_BOUND_SCALE = 0.01  # Msun: the unit of the residual of a bound that has no error


def build_bound_measurement(row: Observation) -> Measurement:
    return build_measurement(row.mass, *(error or _HARD_BOUND_SCALE for error in row[2:4]))


@device_function
def _evaluate_bound(inputs: TermInputs, eos: int, data: TermData, term: int) -> float:
    """The numbers are a Measurement, and whether the bound is hard."""
    excess = standardize(read_measurement(data[0][term], 0), inputs.max_mass[eos])
    if data[0][term, 3] or math.isnan(excess):
        return 0.0 if excess <= 0.0 else -math.inf
    return compute_log_integral(excess, abs(excess) + 40.0) - 0.5 * LOG_TWO_PI


class MaxMassBoundTerm(DeviceTerm):
    """It is no star, and so takes no mass prior."""

    def __init__(self, row: Observation) -> None:
        self.name, self._measurement = row.name, build_bound_measurement(row)
        self.function = _evaluate_bound
        self.arrays = (np.array([*self._measurement, not row.mass_err_plus]),)

    def match(self, sequences: StellarSequences) -> SourceMatch:
        """The fitted mass is Mmax."""
        excess = np.maximum(standardize(self._measurement, sequences.max_mass), 0)
        missing = np.full(len(sequences), np.nan)
        return SourceMatch(
            np.nan_to_num(excess**2, nan=np.inf), missing, sequences.max_mass, missing
        )
