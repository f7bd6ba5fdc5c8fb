"""The summary quantities of one EoS, and its stars as named columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eos_tov.solver.family import Family
from eos_tov.solver.status import Status
from eos_tov.solver.structure import solve_structure
from eos_tov.units import MSUN_KM2_IN_G_CM2

_MASS_STEP = 0.2
_MAX_ROWS = 30

Columns = dict[str, list[Any]]


def compute_star_columns(family: Family, central_density: Sequence[Any] | np.ndarray) -> Columns:
    stars = solve_structure(family.eos, np.array(central_density), rtol=family.rtol)
    columns = {
        "mass_msun": stars.mass,
        "radius_km": stars.radius,
        "lambda": stars.tidal_deformability,
        "love_number_k2": stars.love_number,
        "baryon_mass_msun": stars.baryon_mass,
        "moment_of_inertia_g_cm2": stars.moment_of_inertia * MSUN_KM2_IN_G_CM2,
        "central_density_fm3": stars.central_density,
        "central_pressure_mev_fm3": stars.central_pressure,
        "central_energy_density_mev_fm3": stars.central_energy_density,
        "central_cs2": stars.central_sound_speed_squared,
        "branch": family.find_branch(stars.central_density),
        "causal": stars.central_density <= family.eos.causal_limit,
    }
    return {name: column[stars.status == Status.OK].tolist() for name, column in columns.items()}


def _build_star_records(family: Family, central_density: Sequence[Any]) -> list[dict[str, Any]]:
    columns = compute_star_columns(family, central_density)
    rows = zip(*columns.values(), strict=True)
    return [{**dict(zip(columns, row, strict=True)), "status": Status.OK.name} for row in rows]


def find_central_densities(family: Family, masses: Sequence[float] | np.ndarray) -> list[Any]:
    """Of every stable star of these masses, twins included."""
    return [
        family.at_mass(mass, twin=twin).central_density
        for mass in masses
        for twin in range(family.count_at_mass(mass))
    ]


def _choose_round_masses(family: Family) -> np.ndarray:
    step = _MASS_STEP * np.ceil(family.max_mass / (_MASS_STEP * _MAX_ROWS))
    return np.arange(step, float(family.max_mass), step).round(6)


def _list_warnings(family: Family) -> list[str]:
    eos = family.eos
    max_mass_star = family.max_mass_star
    causal_limit_star = family.causal_limit_star
    warnings = []
    if family.max_mass_is_lower_bound:
        warnings.append(
            "Mmax is a lower bound: the mass is still increasing where the EoS ends, at "
            f"{eos.max_density:.4g} fm^-3."
        )
    if np.isfinite(eos.causal_limit) and eos.causal_limit < max_mass_star.central_density:
        location = (
            f"in the star of {causal_limit_star.mass:.4f} Msun"
            if causal_limit_star.ok
            else "in the crust"
        )
        warnings.append(
            f"Sound reaches c {location}, at {eos.causal_limit:.4g} fm^-3. "
            "Denser stars are acausal."
        )
        if eos.matter(max_mass_star.central_density).sound_speed_squared < 1:
            warnings[-1] += " cs < c again at higher density, so the table may have an error there."
    if family.count_at_mass(1.4) > 1:
        warnings.append(
            "There are twins at 1.4 Msun. R1.4 and Lambda1.4 are those of the less dense."
        )
    return warnings


def summarise_family(family: Family, masses: Sequence[float] = ()) -> dict[str, Any]:
    """Return what `eos-tov solve --json` prints. Of twins at 1.4 Msun, it uses the less dense."""
    eos = family.eos
    max_mass_star = family.max_mass_star
    causal_limit_star = family.causal_limit_star
    canonical = _build_star_records(family, find_central_densities(family, [1.4]))
    first = canonical[0] if canonical else {}
    _, lightest, heaviest, _ = family.branches
    sequence = sorted(
        [*find_central_densities(family, _choose_round_masses(family)), *heaviest.central_density]
    )
    missing = [
        family.format_missing_star_message(mass)
        for mass in masses
        if not family.count_at_mass(mass)
    ]
    return {
        "name": eos.name,
        "source": eos.source,
        "notes": list(eos.notes),
        "warnings": _list_warnings(family) + missing,
        "max_mass_msun": float(max_mass_star.mass),
        "max_mass_is_lower_bound": bool(family.max_mass_is_lower_bound),
        "radius_at_max_mass_km": float(max_mass_star.radius),
        "central_density_at_max_mass_fm3": float(max_mass_star.central_density),
        "radius_1p4_km": first.get("radius_km"),
        "lambda_1p4": first.get("lambda"),
        "moment_of_inertia_1p4_g_cm2": first.get("moment_of_inertia_g_cm2"),
        "stars_at_1p4": len(canonical),
        "causal_limit_mass_msun": float(causal_limit_star.mass) if causal_limit_star.ok else None,
        "max_density_fm3": float(eos.max_density),
        "self_bound": bool(eos.surface_density > 0.01),
        "rtol": family.rtol,
        "branches": [
            {"min_mass_msun": low, "max_mass_msun": high}
            for low, high in zip(lightest.mass.tolist(), heaviest.mass.tolist(), strict=True)
        ],
        "stars": _build_star_records(family, find_central_densities(family, masses)),
        "sequence": _build_star_records(family, sequence),
    }
