"""Fits the named crusts of eos_tov/eos/crust.py to their tables, and prints them.

Usage: python tools/fit_crusts.py sly.dat ps.dat DD2_25-Sept-2017.rns

A radius depends on the crust through its enthalpy, and on the state where the core begins. So
the fit follows the table's enthalpy everywhere, and its P(n) and eps(n) around saturation.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import least_squares

from eos_tov import units
from eos_tov.eos.crust import CRUST_END, SATURATION_RANGE, CrustFit, build_crust_table
from eos_tov.eos.model import EquationOfState

SEGMENT_COUNT = 10


def read_table(path: Path) -> np.ndarray:
    """n, P and eps in public units, without the rows at which the pressure decreases."""
    if path.suffix == ".rns":
        energy, pressure, _, number = np.loadtxt(path, skiprows=2).T
        table = np.array([number * 1e-39, pressure * units.DYN_CM2, energy * units.G_CM3])
    else:
        table = (np.loadtxt(path) * [units.REST_MASS_G_CM3, units.G_CM3, units.G_CM3]).T
    return table[:, table[1] >= np.maximum.accumulate(table[1])]


def select_knots(log_n: np.ndarray, log_p: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Greedily remove the knot that adds the least error, until SEGMENT_COUNT + 1 remain."""
    knots = list(range(len(log_n)))
    while len(knots) > SEGMENT_COUNT + 1:
        candidates = [knots[:i] + knots[i + 1 :] for i in range(1, len(knots) - 1)]
        knots = min(
            candidates,
            key=lambda k: np.sum((weight * (np.interp(log_n, log_n[k], log_p[k]) - log_p)) ** 2),
        )
    return np.array(knots)


def fit_crust(table: np.ndarray) -> CrustFit:
    log_n = np.linspace(np.log(table[0, 0]), np.log(CRUST_END), 20_000)
    p, e = (np.exp(np.interp(log_n, np.log(table[0]), np.log(column))) for column in table[1:])
    enthalpy = cumulative_trapezoid(1 / (e + p), p, initial=0)
    n = np.minimum(np.exp(log_n), CRUST_END)
    crust, junction = np.flatnonzero(n > 1e-9)[::20], np.flatnonzero(n >= SATURATION_RANGE[0])[::10]

    def unpack_parameters(x: np.ndarray) -> CrustFit:
        return CrustFit(
            x[0],
            np.exp(x[1]),
            tuple(np.exp(x[2 : SEGMENT_COUNT + 1])),
            tuple(x[SEGMENT_COUNT + 1 :]),
        )

    def compute_residuals(x: np.ndarray) -> np.ndarray:
        fine = np.geomspace(1e-12, CRUST_END, 4000)
        eos = EquationOfState(build_crust_table(unpack_parameters(x), CRUST_END))
        curve, at_junction = eos.matter(fine), eos.matter(n[junction])
        fitted_enthalpy = np.log((curve.pressure + curve.energy_density) / (fine * x[0]))
        fitted_enthalpy = np.interp(np.log(p[crust]), np.log(curve.pressure), fitted_enthalpy)
        return np.concatenate(
            [
                300 * (fitted_enthalpy - enthalpy[crust]),
                10 * np.log(at_junction.pressure / p[junction]),
                10 * np.log(at_junction.energy_density / e[junction]),
            ]
        )

    rows = (table[0] > 1e-9) & (table[0] < CRUST_END)
    x_n = np.append(np.log(table[0, rows]), log_n[-1])
    x_p = np.log(np.append(table[1, rows], p[-1]))
    knots = select_knots(
        x_n, x_p, np.exp(0.7 * (x_p - x_n)) * (1 + 30 * (x_n > log_n[junction[0]]))
    )
    gammas = np.diff(x_p[knots]) / np.diff(x_n[knots])
    start = np.r_[units.BARYON_MASS, x_p[knots[1]], x_n[knots[1:-1]], gammas]
    return unpack_parameters(least_squares(compute_residuals, start, x_scale="jac", max_nfev=300).x)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        crust_fit = fit_crust(read_table(Path(name)))
        breaks, gammas = (", ".join(f"{x:.6g}" for x in part) for part in crust_fit[2:])
        print(f"CrustFit({crust_fit[0]:.7g}, {crust_fit[1]:.6g}, ({breaks}), ({gammas})),")
