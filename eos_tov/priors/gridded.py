"""The EoSs of the paper's fit: pressures on a grid, above the nearest of its three crusts."""

import numpy as np

from eos_tov.eos.crust import CRUSTS, build_crust_table
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.spec import SegmentSpec, SegmentType, build_spec, integrate_spec

_MIN_RISE = 1e-6  # in ln P between grid points: a polytrope cannot be flat


def _build_crusts(end: float) -> np.ndarray:
    return np.array([build_crust_table(fit, end) for fit in CRUSTS.values()])


def compute_crust_pressures(density: float) -> np.ndarray:
    """The pressure of each named crust at this density."""
    return EquationOfState(_build_crusts(density)).pressure(density)


def build_paper_eos(density: np.ndarray, pressure: np.ndarray) -> EquationOfState:
    """Polytropes through (n_eos, grid points) pressures, on a grid that starts at saturation.

    Each takes the crust nearest in ln P there up to half of saturation, and then one polytrope.
    """
    ramp = _MIN_RISE * np.arange(len(density))
    log_pressure = np.maximum.accumulate(np.log(pressure) - ramp, axis=1) + ramp
    nearest = np.abs(log_pressure[:, :1] - np.log(compute_crust_pressures(density[0]))).argmin(
        axis=1
    )
    segments = [
        SegmentSpec(SegmentType.POLYTROPE_TO_PRESSURE, *point)
        for point in zip(density, np.exp(log_pressure).T, strict=True)
    ]
    return integrate_spec(build_spec(_build_crusts(density[0] / 2)[nearest], segments))
