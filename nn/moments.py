"""The inputs of the default emulator: scale-free moments of the matter inside each star.

A star depends only on P(h) from its surface to its center, with h the log-enthalpy. In units of
h_c / sqrt(P_c) it then depends only on h_c and on the shape of that curve, which these describe:

    q_k = integral from 0 to h_c of (P / P_c) (h / h_c)^k dh / h,    k = 1, 2, 4, 8, 16

The device functions take floats or dual numbers alike.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from eos_tov.compiled import device_function, kernel
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import SURFACE_POTENTIAL

FEATURE_COUNT = 6  # h and each q_k
# The columns of a crust's summary: mu_s, and then eta and each q_k at the grid's first density.
POTENTIAL, ETA, MOMENTS, CRUST_FIELDS = 0, 1, 2, 7

_CRUST_FRACTIONS = np.linspace(0, 1, 25)[1:] ** 2  # of the grid's first density
_MIN_LOG_STEP = 1e-4  # in ln P: a flatter interval takes its slope from its ends


class Matter(NamedTuple):
    """What pressures on a grid leave open. Each array has a row for each EoS."""

    crust: np.ndarray
    eta: np.ndarray  # at the grid's densities


class Node(NamedTuple):
    pressure: Any
    enthalpy: Any
    slope: Any  # r = d ln h / d ln P


@device_function
def build_node(pressure: Any, eta: Any, rest_energy: Any) -> Node:
    enthalpy = math.log1p(eta)
    return Node(pressure, enthalpy, pressure / (rest_energy * (1.0 + eta) * enthalpy))


@device_function
def extend_moments(moments: tuple, below: Node, node: Node, log_step: Any) -> tuple:
    """Each q_k at `node`, from that at `below`, where ln P is less by `log_step`.

    With y = P h^k, the integrand is exactly r / (1 + k r) dy. Its mean over the interval is that of
    the chord, corrected for the trend of r towards the end that weighs more.
    """
    ratio, pressure_ratio = below.enthalpy / node.enthalpy, below.pressure / node.pressure
    rise, trend = -math.log(ratio), node.slope - below.slope
    chord = (rise + 0.5 * _MIN_LOG_STEP * (node.slope + below.slope)) / (log_step + _MIN_LOG_STEP)

    def extend(moment: Any, k: float, power: Any) -> Any:
        growth, inverse = log_step + k * rise, 1.0 / (1.0 + k * chord)
        mean = inverse * (chord + inverse * trend * growth / (12.0 + growth * growth / 6.0))
        return mean + (moment - mean) * pressure_ratio * power

    square = ratio * ratio
    fourth = square * square
    eighth = fourth * fourth
    return (
        extend(moments[0], 1.0, ratio),
        extend(moments[1], 2.0, square),
        extend(moments[2], 4.0, fourth),
        extend(moments[3], 8.0, eighth),
        extend(moments[4], 16.0, eighth * eighth),
    )


@kernel
def _integrate_crusts(
    pressure: np.ndarray, eta: np.ndarray, density: np.ndarray, crust: np.ndarray
) -> None:
    """Below the first point, P is a power of h."""
    for eos in range(len(crust)):
        below = build_node(pressure[eos, 0], eta[eos, 0], crust[eos, POTENTIAL] * density[0])
        r = below.slope
        moments = r / (1 + r), r / (1 + 2 * r), r / (1 + 4 * r), r / (1 + 8 * r), r / (1 + 16 * r)
        for i in range(1, len(density)):
            node = build_node(pressure[eos, i], eta[eos, i], crust[eos, POTENTIAL] * density[i])
            log_step = math.log(node.pressure / below.pressure)
            moments, below = extend_moments(moments, below, node, log_step), node
        crust[eos, ETA] = eta[eos, len(density) - 1]
        for index, moment in enumerate(moments):
            crust[eos, MOMENTS + index] = moment


def describe_eos(eos: EquationOfState, density: np.ndarray) -> tuple[np.ndarray, Matter]:
    """The pressures at `density`, and the rest of the matter. Both are NaN after its end."""
    crust_density, first = density[0] * _CRUST_FRACTIONS, len(_CRUST_FRACTIONS) - 1
    points = np.r_[crust_density[:-1], density]
    pressure, energy, _ = eos[:].matter(points)
    crust = np.empty((len(eos), CRUST_FIELDS))
    crust[:, POTENTIAL] = eos.tables[:, 0, SURFACE_POTENTIAL]
    eta = (energy + pressure) / (crust[:, POTENTIAL, None] * points) - 1
    _integrate_crusts(pressure, eta, crust_density, crust)
    return pressure[:, first:], Matter(crust, eta[:, first:])
