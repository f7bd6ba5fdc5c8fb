"""The derivatives of the inputs of an RK4 step by the coordinates of its segment.

The ends of a step keep their fractional position in their segment. So the derivative of its width
supplies the boundary term of every moving edge and jump.
"""

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.derivatives import coordinates
from eos_tov.derivatives.coordinates import (
    BOTTOM_ETA,
    EXPONENT,
    LOG_RHO,
    SIGMA,
    TOP_ETA,
    Partials,
    differentiate_matter,
)
from eos_tov.derivatives.forward import DENSITY, DH, ENERGY, ETA, PRESSURE, Tape
from eos_tov.eos.segments import Segment, compute_sound_speed_squared
from eos_tov.solver.step_control import Point

# A step has 9 inputs: DH, ENERGY and PRESSURE at each point. A star's first has two more.
INPUT_COUNT, CS2, CS2_GROWTH, INPUT_ROWS = 9, 9, 10, 11
# After the coordinates of the segment comes the derivative by eta at the start alone.
START_ETA, INPUT_COLUMNS = 6, 7


@device_function
def _store_partials(
    inputs: np.ndarray,
    index: int,
    partials: Partials,
    by_eta: float,
    fraction: float,
    start_weight: float,
) -> None:
    """For a point at `fraction` of its segment. `by_eta` is the derivative by an explicit eta."""
    slope = partials.x + by_eta
    inputs[index, LOG_RHO], inputs[index, SIGMA] = partials.log_rho, partials.sigma
    inputs[index, EXPONENT], inputs[index, coordinates.PRESSURE] = partials.exponent, 0.0
    inputs[index, BOTTOM_ETA] = (1.0 - fraction) * slope
    inputs[index, TOP_ETA] = fraction * slope - partials.x
    inputs[index, START_ETA] = start_weight * slope


@device_function
def differentiate_inputs(
    segment: Segment, bottom_eta: float, tape: Tape, step: int, inputs: np.ndarray
) -> None:
    scale = 1.0 / (segment.eta - bottom_eta)
    stretch = (tape.points[step, 2, ETA] - tape.points[step, 0, ETA]) * scale
    for index in range(3):
        point = Point(tape.points[step, index, ETA], tape.points[step, index, DENSITY])
        fraction, weight, first = (point.eta - bottom_eta) * scale, 1.0 - 0.5 * index, 3 * index
        enthalpy, p = differentiate_matter(segment, point)
        e = Partials(enthalpy[0] - p[0], enthalpy[1] - p[1], enthalpy[2] - p[2], enthalpy.x - p.x)
        _store_partials(inputs, first + ENERGY, e, p.x, fraction, weight)
        _store_partials(inputs, first + PRESSURE, p, 0.0, fraction, weight)
        inputs[first + ENERGY, coordinates.PRESSURE] = -1.0
        inputs[first + PRESSURE, coordinates.PRESSURE] = 1.0
        inverse = 1.0 / (1.0 + point.eta)
        by_eta = -tape.points[step, index, DH] * inverse
        _store_partials(inputs, first + DH, Partials(0.0, 0.0, 0.0, 0.0), by_eta, fraction, weight)
        inputs[first + DH, BOTTOM_ETA] -= stretch * inverse
        inputs[first + DH, TOP_ETA] += stretch * inverse
        inputs[first + DH, START_ETA] -= inverse


@device_function
def differentiate_sound_speed(
    segment: Segment, eta: float, fraction: float, inputs: np.ndarray
) -> None:
    """cs^2 = sigma / (1 + eta), and d ln cs^2 / dh = g / cs^2 - 1, at the start of the step."""
    cs2, g, inverse = compute_sound_speed_squared(segment, eta), segment.exponent, 1.0 / (1.0 + eta)
    partials = Partials(0.0, inverse, (eta - segment.eta) * inverse, g * inverse)
    _store_partials(inputs, CS2, partials, -cs2 * inverse, fraction, 1.0)
    for column in range(INPUT_COLUMNS):
        inputs[CS2_GROWTH, column] = -g / (cs2 * cs2) * inputs[CS2, column]
    inputs[CS2_GROWTH, EXPONENT] += 1.0 / cs2
