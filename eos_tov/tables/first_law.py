"""The energy density of a table that gives P(n) or P(mu), by the first law at T = 0."""

import numpy as np

from eos_tov.eos.built_in import build_named_eos
from eos_tov.errors import require
from eos_tov.tables.rows import MIN_ROWS, Rows, repair_rows
from eos_tov.tables.surface import POLYTROPE, SELF_BOUND, choose_surface
from eos_tov.units import BARYON_MASS

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
# Of mu at the lowest pressure, MeV: for baryons, and for quarks.
POTENTIAL_RANGES = {1: (700.0, 1400.0), 3: (230.0, 470.0)}


def _compute_first_energy(rows: Rows) -> float:
    """eps/n in the first row, the constant of integration. `rows.energy` is the rest mass."""
    surface = choose_surface(rows, refuse_ambiguous=False)
    require(
        surface != SELF_BOUND,
        "P(n) does not determine the energy per baryon of self-bound matter. Add a column of "
        "energy densities, or of chemical potentials.",
    )
    density = rows.energy[0] / BARYON_MASS
    if surface == POLYTROPE:
        gamma = np.log(rows.pressure[1] / rows.pressure[0]) / np.log(
            rows.energy[1] / rows.energy[0]
        )
        return float(BARYON_MASS + rows.pressure[0] / density / max(gamma - 1, 1 / 3))
    return float(build_named_eos("SLy").energy_density(min(density, 1.0)) / min(density, 1.0))


def integrate_first_law(rows: Rows, notes: list[str]) -> Rows:
    """d(eps/n) = P/n d ln n, along a monotone cubic in ln P and ln n.

    `rows.energy` is the rest-mass density in MeV/fm^3, and is replaced by eps.
    """
    from scipy.interpolate import PchipInterpolator

    rows = repair_rows(rows, notes)
    first_energy, density = _compute_first_energy(rows), rows.energy / BARYON_MASS
    log_density = np.log(density)
    widths = np.diff(log_density)
    nodes = log_density[:-1, None] + 0.5 * widths[:, None] * (1 + _NODES)
    log_pressure = PchipInterpolator(log_density, np.log(rows.pressure))(nodes)
    steps = 0.5 * widths * (np.exp(log_pressure - nodes) @ _WEIGHTS)
    notes.append(
        f"The energy density follows from P(n) by the first law, from {first_energy:.2f} MeV per "
        "baryon in the first row."
    )
    energy = density * (first_energy + np.append(0, np.cumsum(steps)))
    return rows._replace(energy=energy, density=density)


def differentiate_pressure(potential: np.ndarray, pressure: np.ndarray) -> Rows:
    """n = dP/dmu and eps = mu n - P, midway between the rows; eps has the unit of P.

    A difference quotient cannot overshoot at the kink of a first-order transition, as a spline
    would. `potential` is in MeV.
    """
    from scipy.interpolate import PchipInterpolator

    is_finite = np.isfinite(potential + pressure)
    potential, index = np.unique(potential[is_finite], return_index=True)
    pressure = pressure[is_finite][index]
    require((pressure > 0).sum() > MIN_ROWS, "too few rows have a positive pressure.")
    start = potential[np.argmax(pressure > 0)]
    quarks = next((k for k, (low, high) in POTENTIAL_RANGES.items() if low < start < high), None)
    require(
        quarks,
        f"its pressure becomes positive at mu = {start:.4g} MeV. The chemical potential must "
        'include the rest mass. For other units, state them, as in `columns="mu[GeV] P"`.',
    )
    if pressure[0] == 0:  # an interval that ends in vacuum may hold the surface anywhere
        is_matter = pressure > 0
        potential, pressure = potential[is_matter], pressure[is_matter]
    midpoints = 0.5 * (potential[1:] + potential[:-1])
    density = np.diff(pressure) / np.diff(potential)
    pressure = PchipInterpolator(potential, pressure)(midpoints)
    return Rows(midpoints * density - pressure, pressure, density / (quarks or 1))
