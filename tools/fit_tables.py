"""Fits the built-in EoSs of eos_tov/eos/fits.py to their tables, and prints them.

Usage: python tools/fit_tables.py SLy=sly.dat PS=ps.dat ...

The fit is the table's own interpolant, at the loosest tolerance that keeps its stars.
"""

import sys
import textwrap
from itertools import pairwise

import numpy as np

import eos_tov as et
from eos_tov.eos.built_in import build_fitted_segments
from eos_tov.eos.fits import TableFit
from eos_tov.eos.segments import Segment, compute_sound_speed_squared, compute_top_pressure

OUTERMOST_DENSITY = 1e-11  # fm^-3: one polytrope replaces all matter below this
RADIUS_TOLERANCE_KM, MASS_TOLERANCE_MSUN = 0.004, 0.001


def round_values(*values: float) -> tuple:
    return tuple(float(f"{value:.6g}") for value in values)


def build_table_fit(eos: et.EquationOfState) -> TableFit:
    rows = [Segment(*row) for row in eos.segments]
    rows = [row for row in rows if row.density > OUTERMOST_DENSITY]
    first, pressure = rows[0], compute_top_pressure(rows[0])
    # The Gamma that keeps the enthalpy of all that it replaces.
    gamma = 1 / (1 - pressure / (first.surface_potential * first.density * first.eta))
    segments = [
        round_values(row.density, compute_sound_speed_squared(row, below.eta), row.exponent)
        for below, row in pairwise(rows)
    ]
    surface = round_values(first.density, pressure, gamma)
    return TableFit(*round_values(first.surface_potential), surface, tuple(segments))


def compute_max_errors(
    fitted: et.EquationOfState, table: et.EquationOfState
) -> tuple[float, float]:
    """The maximum radius error from 0.5 Msun to Mmax, and the error in Mmax."""
    fitted_family, table_family = et.solve_family(fitted), et.solve_family(table)
    masses = np.linspace(0.5, 0.99 * table_family.max_mass, 30)
    radii = [
        [*(f.at_mass(m).radius for m in masses), f.max_mass_star.radius]
        for f in (fitted_family, table_family)
    ]
    return np.abs(np.subtract(*radii)).max(), abs(fitted_family.max_mass - table_family.max_mass)


if __name__ == "__main__":
    for name, path in (argument.split("=") for argument in sys.argv[1:]):
        table = et.load_eos(path, tolerance=0)
        for tolerance in np.geomspace(0.01, 1e-4, 41):
            fit = build_table_fit(et.load_eos(path, tolerance=tolerance))
            radius, mass = compute_max_errors(et.EquationOfState(build_fitted_segments(fit)), table)
            if radius < RADIUS_TOLERANCE_KM and mass < MASS_TOLERANCE_MSUN:
                break
        print(
            f"{name}: {len(fit.segments)} segments, {radius:.4f} km, {mass:.5f} Msun",
            file=sys.stderr,
        )
        segments = " ".join(f"{segment},".replace(" ", "~") for segment in fit.segments)
        print(f'    "{name}": TableFit({fit.surface_potential}, {fit.surface}, (')
        print(
            textwrap.indent(textwrap.fill(segments, 92, break_on_hyphens=False), " " * 8).replace(
                "~", " "
            )
        )
        print("    )),")
