"""Credible bands of a fit, and their CSV files."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eos_tov.methods.base import RESULT_RTOL
from eos_tov.results.intervals import GAUSSIAN_SIGMAS
from eos_tov.results.result import FitResult
from eos_tov.solver.stars import solve_stars

_CSV_LEVELS = (68.0, 95.0)
_MIN_FRACTION = 0.05
ELLIPSE_SIGMAS = 2.44  # holds 95% of a Gaussian in two dimensions


class Band(NamedTuple):
    """Quantiles at each x, among the `fraction` of members with a value there."""

    x: np.ndarray
    median: np.ndarray
    intervals: dict[float, np.ndarray]  # the (2, x) edges, by level in percent
    fraction: np.ndarray


class StarEllipses(NamedTuple):
    """The paper's mass-radius band: a Gaussian through the stars of each central density."""

    central_density_fm3: np.ndarray
    mass_msun_mean: np.ndarray
    radius_km_mean: np.ndarray
    mass_msun_sigma: np.ndarray
    radius_km_sigma: np.ndarray
    correlation: np.ndarray


def _select_populated(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values).mean(axis=0) >= _MIN_FRACTION


def compute_band(x: np.ndarray, values: np.ndarray, levels: Sequence[float], rule: str) -> Band:
    """Of (members, x) values. As np.nanquantile by `rule`, weibull or linear, from one sort."""
    is_populated = _select_populated(values)
    ordered = np.sort(values.T[is_populated], axis=1)  # NaN sorts last
    count, rows = np.count_nonzero(~np.isnan(ordered), axis=1), np.arange(len(ordered))
    p = np.array([0.5, *(0.5 + sign * level / 200 for level in levels for sign in (-1, 1))])[
        :, None
    ]
    rank = np.clip({"weibull": p * (count + 1) - 1, "linear": p * (count - 1)}[rule], 0, count - 1)
    below, above = (ordered[rows, index.astype(int)] for index in (rank, np.ceil(rank)))
    quantiles = below + rank % 1 * (above - below)
    intervals = {level: quantiles[2 * i + 1 : 2 * i + 3] for i, level in enumerate(levels)}
    return Band(x[is_populated], quantiles[0], intervals, count / len(values))


def compute_gaussian_band(values: np.ndarray) -> np.ndarray:
    """The paper's: rows of the mean, and two standard deviations below and above it."""
    populated = values[:, _select_populated(values)]
    mean, half_width = np.nanmean(populated, axis=0), GAUSSIAN_SIGMAS * np.nanstd(populated, axis=0)
    return np.array([mean, mean - half_width, mean + half_width])


def compute_star_ellipses(result: FitResult, density: np.ndarray | None = None) -> StarEllipses:
    """Stable or not, at those densities, by default the grid's, where every member has a star."""
    density = result.density if density is None else density
    stars = solve_stars(result.eos, density, rtol=RESULT_RTOL)
    is_solved = stars.ok.all(axis=0)
    both = np.array([stars.mass[:, is_solved], stars.radius[:, is_solved]])
    mean, sigma = both.mean(axis=1), both.std(axis=1)
    covariance = (both - mean[:, None]).prod(axis=0).mean(axis=0)
    return StarEllipses._make([density[is_solved], *mean, *sigma, covariance / sigma.prod(axis=0)])


def compute_midpoints(density: np.ndarray) -> np.ndarray:
    """The densities at which an ensemble holds the sound speed."""
    return np.sqrt(density[1:] * density[:-1])


def _write_columns(path: Path, columns: dict[str, np.ndarray]) -> None:
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, fmt="%.6g", delimiter=",", header=",".join(columns), comments="")


def _write_bands(
    result: FitResult, path: Path, x_name: str, x: np.ndarray, tables: dict[str, np.ndarray]
) -> None:
    """The columns of any other level come last, so that the others keep their positions."""
    settings = result.settings
    columns: dict[str, np.ndarray] = {}
    appended: dict[str, np.ndarray] = {}
    for name, values in tables.items():
        band = compute_band(x, values, (*_CSV_LEVELS, settings.interval), settings.quantile_rule)
        (lower68, upper68), (lower95, upper95) = (band.intervals[level] for level in _CSV_LEVELS)
        own = {"lower95": lower95, "lower68": lower68, "median": band.median}
        own |= {"upper68": upper68, "upper95": upper95}
        if settings.is_paper:
            suffixes = "mean", "gaussian_lower", "gaussian_upper"
            own |= zip(suffixes, compute_gaussian_band(values), strict=True)
        columns |= {x_name: band.x} | {f"{name}_{suffix}": edge for suffix, edge in own.items()}
        appended.setdefault("share_of_members", band.fraction)
        if settings.interval not in _CSV_LEVELS:
            level = f"{settings.interval:g}".replace(".", "p")
            lower, upper = band.intervals[settings.interval]
            appended |= {f"{name}_lower{level}": lower, f"{name}_upper{level}": upper}
    _write_columns(path, columns | appended)


def write_radius_band(result: FitResult, path: Path) -> None:
    stars = {"radius_km": result.members.radius, "lambda": result.members.tidal_deformability}
    _write_bands(result, path, "mass_msun", result.mass, stars)


def write_pressure_band(result: FitResult, path: Path) -> None:
    matter = {
        "pressure_mev_fm3": result.members.pressure,
        "energy_density_mev_fm3": result.members.energy_density,
    }
    _write_bands(result, path, "density_fm3", result.density, matter)


def write_sound_speed_band(result: FitResult, path: Path) -> None:
    sound_speed = {"cs2": result.members.sound_speed_squared}
    _write_bands(result, path, "density_fm3", compute_midpoints(result.density), sound_speed)


def write_star_ellipses(result: FitResult, path: Path) -> None:
    _write_columns(path, compute_star_ellipses(result)._asdict())
