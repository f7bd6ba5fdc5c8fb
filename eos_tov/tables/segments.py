"""The segment table of repaired and completed rows."""

import numpy as np

from eos_tov.eos.interpolation import interpolate
from eos_tov.eos.segments import DENSITY, SURFACE_POTENTIAL
from eos_tov.tables.rows import CORE_ENERGY, Rows
from eos_tov.tables.surface import CompletedRows
from eos_tov.units import BARYON_MASS

_MAX_STAR_ENERGY = 1500.0  # MeV/fm^3: few stable stars are denser
_NOTABLE_RESIDUAL = 0.01
_NO_DENSITY = f"No baryon density: it follows from P(eps), with {BARYON_MASS:.2f} MeV at P = 0."


def _fit_surface_potential(rows: Rows, rest_mass: np.ndarray, notes: list[str]) -> float:
    """The first law gives n from P(eps), up to this factor. The table's own n fixes it."""
    if rows.density is not None:
        low, high = rows.energy.searchsorted((CORE_ENERGY, _MAX_STAR_ENERGY))
        core = slice(low, high if high > low + 1 else None)
        is_known = rows.density[core] > 0
        if is_known.any():
            implied = np.sort(rest_mass[core][is_known] / rows.density[core][is_known])
            potential = float(implied[len(implied) // 2] + implied[(len(implied) - 1) // 2]) / 2
            residual = max(implied[-1] / potential - 1, 1 - implied[0] / potential)
            if residual > _NOTABLE_RESIDUAL:
                notes.append(
                    f"The baryon densities violate the first law by up to {residual:.1%}. Those "
                    "reported follow from P(eps), and match the table's in the median."
                )
            return potential
    notes.append(_NO_DENSITY)
    return BARYON_MASS


def build_segments(completed: CompletedRows, tolerance: float, notes: list[str]) -> np.ndarray:
    rows, gamma = completed
    segments, rest_mass = interpolate(rows.energy, rows.pressure, gamma, float(tolerance))
    potential = _fit_surface_potential(rows, rest_mass, notes)
    segments[:, DENSITY] /= potential
    segments[:, SURFACE_POTENTIAL] = potential
    return segments
