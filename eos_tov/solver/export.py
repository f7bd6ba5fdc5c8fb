"""The stars of families, and their profiles, as CSV files."""

from collections.abc import Sequence

import numpy as np

from eos_tov.errors import NoSuchStarError
from eos_tov.io.atomic import PathLike, write_csv
from eos_tov.solver.family import Family
from eos_tov.solver.structure import solve_profile
from eos_tov.solver.summary import Columns, compute_star_columns, find_central_densities

_BRANCH_POINTS = 120
_PROFILE_COLUMNS = (
    "radius_km",
    "enclosed_mass_msun",
    "density_fm3",
    "pressure_mev_fm3",
    "energy_density_mev_fm3",
    "cs2",
    "lapse",
)


def select_sequence_densities(family: Family) -> np.ndarray:
    """Central densities that resolve each stable branch, and the unstable stars beyond them."""
    scan, first = family.stars.central_density, family.branches.lightest.central_density[0]
    unstable = scan[(family.branch < 0) & (scan > first)]
    return np.union1d(family.solve_branch_stars(_BRANCH_POINTS).central_density, unstable)


def _write_concatenated(path: PathLike, parts: list[Columns], *, force: bool) -> None:
    write_csv(
        path, {key: [x for part in parts for x in part[key]] for key in parts[0]}, force=force
    )


def save_sequences(families: Sequence[Family], path: PathLike, *, force: bool = False) -> None:
    """One CSV file with the stars of each family. `branch` is -1 where they are unstable."""
    parts = [compute_star_columns(family, select_sequence_densities(family)) for family in families]
    named = [
        {"eos": [family.eos.name] * len(part["branch"]), **part}
        for family, part in zip(families, parts, strict=True)
    ]
    _write_concatenated(path, named, force=force)


def save_profiles(
    families: Sequence[Family], masses: Sequence[float], path: PathLike, *, force: bool = False
) -> None:
    """One CSV file with the profile of every stable star of these masses."""
    parts: list[Columns] = []
    for family in families:
        for mass in masses:
            for center in find_central_densities(family, [mass]):
                profile = solve_profile(family.eos, center, rtol=family.rtol)
                star = {
                    "eos": family.eos.name,
                    "mass_msun": mass,
                    "branch": family.find_branch(center),
                }
                part = {key: [value] * len(profile.radius) for key, value in star.items()}
                parts.append(part | dict(zip(_PROFILE_COLUMNS, map(list, profile), strict=True)))
    if not parts:
        raise NoSuchStarError(families[0].format_missing_star_message(masses[0]))
    _write_concatenated(path, parts, force=force)
