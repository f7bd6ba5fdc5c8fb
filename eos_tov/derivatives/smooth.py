"""The analytic tangents of the prior `smooth`, whose 32 entries make differences costly.

With W = eps + P, an interval of constant c = cs^2 and of width l in ln n has

    ln(1 + eta) = ln(1 + eta_below) + c l        P = P_below + (W - W_below) c / (1 + c)
"""

import math

import numpy as np

from eos_tov.compiled import kernel
from eos_tov.derivatives.coordinates import (
    EXPONENT,
    PRESSURE,
    ROW_SIZE,
    SIGMA,
    TOP_ETA,
    extend_polytrope_tangent,
)
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import read_segment
from eos_tov.priors.smooth import SmoothPrior, compute_logit_basis


@kernel
def _fill_tangents(
    tables: np.ndarray, basis: np.ndarray, log_pressure_slope: np.ndarray, tangents: np.ndarray
) -> None:
    """`log_pressure_slope` is that of the pressure at saturation by the first entry."""
    size, joint = tangents.shape[1], tables.shape[1] - basis.shape[1] - 1
    by_enthalpy, by_pressure = np.empty(size), np.empty(size)
    for eos in range(len(tables)):
        table, tangent = tables[eos], tangents[eos]
        top, first = read_segment(table, joint), ROW_SIZE * joint
        if log_pressure_slope[eos] != 0.0:
            extend_polytrope_tangent(table, joint, (0.0, log_pressure_slope[eos]), tangent[0])
        for entry in range(size):
            by_enthalpy[entry] = tangent[entry, first + TOP_ETA] / (1.0 + top.eta)
            by_pressure[entry] = tangent[entry, first + PRESSURE]
        for interval in range(size - 1):
            below, top = top, read_segment(table, joint + 1 + interval)
            c, mu, first = top.exponent, 1.0 + top.eta, first + ROW_SIZE
            width, scale = math.log(top.density / below.density), 1.0 / (1.0 + c)
            enthalpy = top.surface_potential * top.density * mu
            growth = enthalpy - top.surface_potential * below.density * (1.0 + below.eta)
            direct = scale * (scale * growth + c * enthalpy * width)
            for entry in range(interval + 2):  # the basis is triangular
                by_c = c * (1.0 - c) * basis[entry - 1, interval] if entry else 0.0
                by_pressure[entry] += direct * by_c + c * scale * growth * by_enthalpy[entry]
                by_enthalpy[entry] += width * by_c
                tangent[entry, first + SIGMA] = mu * (by_c + c * by_enthalpy[entry])
                tangent[entry, first + EXPONENT] = by_c
                tangent[entry, first + PRESSURE] = by_pressure[entry]
                tangent[entry, first + TOP_ETA] = mu * by_enthalpy[entry]


def compute_smooth_tangents(
    prior: SmoothPrior, latent: np.ndarray, eos: EquationOfState
) -> np.ndarray:
    low, high = prior.saturation_pressure
    log_range = math.log(high / low) if prior.draws_saturation_pressure else 0.0
    slope = log_range * np.exp(-0.5 * latent[:, 0] ** 2) / math.sqrt(2 * math.pi)
    tangents = np.zeros((*latent.shape, ROW_SIZE * eos.tables.shape[1] + 1))
    _fill_tangents(eos.tables, compute_logit_basis(), slope, tangents)
    return tangents
