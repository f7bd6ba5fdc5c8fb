"""The spectral EoS of Lindblom (2010), PRD 82, 103011, with the junction of LALSimulation.

Gamma = d ln P / d ln n = exp(g0 + g1 x + g2 x^2 + g3 x^3),    x = ln(P / P0)
"""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.compiled import device_function, kernel
from eos_tov.defaults import GRID_TOP
from eos_tov.eos.crust import CRUSTS, build_crust_table
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.nodes import MatterNodes, append_node_segments
from eos_tov.eos.segments import DENSITY
from eos_tov.eos.spec import PiecewiseEosSpec, SegmentSpec, SegmentType, build_spec, integrate_spec
from eos_tov.eos.validation import validate_finite
from eos_tov.units import PER_KM2, SATURATION_DENSITY

JUNCTION_PRESSURE = 4.43784199e-7 * PER_KM2  # P0
JUNCTION_ENERGY_DENSITY = 9.54629006e-5 * PER_KM2
MAX_LOG_PRESSURE = 12.3081  # of x

_SEGMENT_COUNT = 32
_CRUST_END = 0.07  # fm^-3; one polytrope leads from there to the junction


@cache
def _build_crust() -> np.ndarray:
    """The SLy crust, ending at exactly the junction's P and eps."""
    crust, density = build_crust_table(CRUSTS["SLy"], _CRUST_END), _CRUST_END
    energy = float(EquationOfState(crust).energy_density(density))
    for _ in range(10):  # eps / n is nearly constant, so each iteration gains three digits
        density *= JUNCTION_ENERGY_DENSITY / energy
        junction = SegmentSpec(SegmentType.POLYTROPE_TO_PRESSURE, density, JUNCTION_PRESSURE)
        eos = integrate_spec(build_spec(crust, [junction]))
        energy = float(eos.energy_density(density)[0])
    return eos.tables


@device_function
def compute_log_gamma(g: np.ndarray, x: float | np.ndarray) -> np.ndarray:
    """The first axis of `g` holds the four coefficients."""
    return g[0] + x * (g[1] + x * (g[2] + x * g[3]))


@kernel
def _integrate_nodes(coefficients: np.ndarray, junction_density: float, nodes: MatterNodes) -> None:
    """d ln n = dx / Gamma and d mu = (P / n) dx, by Simpson's rule."""
    step = MAX_LOG_PRESSURE / _SEGMENT_COUNT
    pressure = JUNCTION_PRESSURE * np.exp(0.5 * step * np.arange(2 * _SEGMENT_COUNT + 1))
    for eos in range(len(coefficients)):
        g, n, mu = coefficients[eos], nodes.density[eos], nodes.chemical_potential[eos]
        n[0], mu[0], nodes.pressure[eos, 0] = junction_density, 0.0, pressure[0]
        low = math.exp(-g[0])  # 1 / Gamma, as are `middle` and `high`
        for i in range(_SEGMENT_COUNT):
            middle = math.exp(-compute_log_gamma(g, (i + 0.5) * step))
            high = math.exp(-compute_log_gamma(g, (i + 1.0) * step))
            n_middle = n[i] * math.exp(step / 24.0 * (5.0 * low + 8.0 * middle - high))
            n[i + 1] = n[i] * math.exp(step / 6.0 * (low + 4.0 * middle + high))
            ends = pressure[2 * i] / n[i] + pressure[2 * i + 2] / n[i + 1]
            mu[i + 1] = mu[i] + step / 6.0 * (ends + 4.0 * pressure[2 * i + 1] / n_middle)
            nodes.pressure[eos, i + 1], low = pressure[2 * i + 2], high


def compute_gamma_extrema(coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The minimum and maximum of Gamma over the range of x, for (n_eos, 4) coefficients."""
    g = coefficients.T
    with np.errstate(all="ignore"):
        # The roots of the derivative, in the form that also holds for g3 = 0.
        q = -g[2] - np.copysign(np.sqrt(g[2] ** 2 - 3 * g[1] * g[3]), g[2])
        x = np.broadcast_arrays(0.0, MAX_LOG_PRESSURE, q / (3 * g[3]), g[1] / q)
        gamma = np.exp(compute_log_gamma(g, np.clip(np.nan_to_num(x), 0, MAX_LOG_PRESSURE)))
    return gamma.min(axis=0), gamma.max(axis=0)


def build_spectral_spec(coefficients: np.ndarray) -> PiecewiseEosSpec:
    """From (n_eos, 4) coefficients."""
    crust = _build_crust()
    nodes = MatterNodes(*np.empty((3, len(coefficients), _SEGMENT_COUNT + 1)))
    _integrate_nodes(np.ascontiguousarray(coefficients), crust[0, -1, DENSITY], nodes)
    # Very stiff matter reaches the last x below the top of the reporting grid.
    top = np.maximum(nodes.density[:, -1], GRID_TOP * SATURATION_DENSITY)
    gamma = np.exp(compute_log_gamma(coefficients.T, MAX_LOG_PRESSURE))
    extension = SegmentSpec(SegmentType.POLYTROPE, top, gamma)
    return build_spec(append_node_segments(crust, nodes), [extension])


@np.errstate(all="ignore")
def build_spectral_eos(
    g0: ArrayLike, g1: ArrayLike, g2: ArrayLike, g3: ArrayLike
) -> EquationOfState:
    """Gamma = exp(g0 + g1 x + g2 x^2 + g3 x^3) above P0 = 0.335227 MeV/fm^3, on the SLy crust.

    Arrays make a batch. The cuts of the prior `spectral`, on Gamma and causality, do not apply.
    Invalid values are treated as in `piecewise_polytrope`.
    """
    validator, parameters = validate_finite({"g0": g0, "g1": g1, "g2": g2, "g3": g3})
    coefficients = np.column_stack([validator.broadcast(x) for x in parameters.values()])
    spec = build_spectral_spec(coefficients)
    return validator.build_eos(spec, "the magnitudes of `g0` to `g3`")
