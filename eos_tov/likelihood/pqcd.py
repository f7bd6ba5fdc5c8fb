"""Consistency with perturbative QCD, of the center of the heaviest star or of a given density."""

import math
from functools import cache
from typing import Any

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.eos.matter import compute_causal_limit, compute_matter
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import DENSITY
from eos_tov.likelihood.groups import DeviceTerm, TermData, TermInputs
from eos_tov.units import HBAR_C, SATURATION_DENSITY

QCD_POTENTIAL = 2600.0  # MeV
_QCD_SCALE = 378.0  # MeV: Lambda in the MS-bar scheme
_BELOW_END = 1 - 1e-9
_FLOOR = 1e-30  # leaves a fit its residuals where no EoS is consistent


def _compute_qcd_pressure(potential: float, scale: np.ndarray) -> np.ndarray:
    """Gorda, Komoltsev & Kurkela (2023), ApJ 950, 107, at the renormalisation scale 2 X mu/3."""
    log = 2 * np.log(2 * scale * potential / (3 * _QCD_SCALE))
    alpha = 4 * np.pi / (9 * log) * (1 - 64 / 81 * np.log(log) / log)
    second = -0.875 - 0.304 * np.log(alpha) - 0.912 * np.log(2 * scale)
    series = 1 - 0.637 * alpha + second * alpha**2 + 0.484816 * alpha**3
    return series * potential**4 / (108 * np.pi**2 * HBAR_C**3)


@cache
def compute_pqcd_states() -> tuple[np.ndarray, np.ndarray]:
    """n and P at mu = 2.6 GeV, for X evenly spaced in its logarithm from 1/2 to 2."""
    scale = np.geomspace(0.5, 2, 41)
    below, at, above = (
        _compute_qcd_pressure(QCD_POTENTIAL + step, scale) for step in (-0.5, 0, 0.5)
    )
    return above - below, at


@device_function
def _is_connectable(n: Any, p: Any, e: Any, qcd_density: Any, qcd_pressure: Any) -> Any:
    """Whether stable, causal matter can lead from this state to QCD's. For numbers or arrays.

    Komoltsev & Kurkela (2022), PRL 128, 202701.
    """
    potential, rise = (e + p) / n, qcd_pressure - p
    gap = (QCD_POTENTIAL**2 - potential**2) / 2
    connects = (n / potential * gap < rise) & (rise < qcd_density / QCD_POTENTIAL * gap)
    return connects & (n * QCD_POTENTIAL < qcd_density * potential) & (gap > 0)


def compute_pqcd_likelihood(density: Any, pressure: Any, energy: Any) -> np.ndarray:
    """The fraction of X for which these states connect to QCD's."""
    n, p, e = (np.asarray(x)[..., None] for x in (density, pressure, energy))
    return np.mean(_is_connectable(n, p, e, *compute_pqcd_states()), axis=-1)


@device_function
def _evaluate_pqcd(inputs: TermInputs, eos: int, data: TermData, term: int) -> float:
    """The data are QCD's states, and the matching density or zero."""
    table, states, density = inputs.tables[eos], data[0][term], inputs.max_mass_density[eos]
    if data[1][term, 0] > 0.0:
        end = min(
            table[table.shape[0] - 1, DENSITY], compute_causal_limit(table, inputs.rounding, 1.0)
        )
        density = min(_BELOW_END * end, data[1][term, 0])
    (pressure, energy, _), count = compute_matter(table, density), 0
    for i in range(0 if math.isnan(pressure) else states.shape[1]):
        count += _is_connectable(density, pressure, energy, states[0, i], states[1, i])
    return math.log(count / states.shape[1] + _FLOOR)


class PqcdTerm(DeviceTerm):
    """`density` is in n_sat. By default it is that at the center of the heaviest star."""

    name = "pqcd"
    log_floor = math.log(_FLOOR)

    def __init__(self, density: float | None = None) -> None:
        self._density, self.function = (density or 0.0) * SATURATION_DENSITY, _evaluate_pqcd
        self.arrays = np.array(compute_pqcd_states()), np.array([self._density])

    def compute_matching_density(self, eos: EquationOfState) -> np.ndarray:
        """An EoS that ends or turns acausal below `density` is matched at that point."""
        end = _BELOW_END * np.minimum(eos.max_density, eos.causal_limit)
        return np.minimum(end, self._density or np.inf)
