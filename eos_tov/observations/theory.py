"""A band of pressures from chiral EFT."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.io.atomic import PathLike
from eos_tov.io.content import prefix_errors
from eos_tov.io.units import BARYON_UNITS, ENERGY_UNITS
from eos_tov.observations.data_columns import Data, format_columns_hint, read_data
from eos_tov.units import SATURATION_DENSITY

BAND_NOTE_PREFIX = "Chiral EFT: "
_POINT_COUNT = 9
_SATURATION_PRESSURE_RANGE = (0.8, 10.0)  # MeV/fm^3: every calculation lies well within this


class PressureBand(NamedTuple):
    density: np.ndarray  # evenly spaced, fm^-3
    low: np.ndarray
    high: np.ndarray


def check_band(band: PressureBand) -> None:
    require(
        len({np.shape(x) for x in band}) == 1 and np.isfinite(band).all(),
        "a band needs finite densities and pressures, in arrays of one length.",
    )
    require(np.less(band.low, band.high).all(), "its lower pressure must lie below its upper one.")


def _read_edges(data: Data) -> np.ndarray:
    """The densities as given, and both pressures in MeV/fm^3, by increasing density."""
    require(
        {"density", "low", "high"} <= data.values.keys(),
        f"it needs a density and two pressures. State them, as in {format_columns_hint('band')}.",
    )
    columns = [data.columns["low"], data.columns["high"]]
    columns = [x if x.unit else other for x, other in zip(columns, columns[::-1], strict=True)]
    for column in columns:
        require(
            not column.unit or len(column.get_factors(ENERGY_UNITS)) == 1,
            f"{column.heading!r} names a system of units. State the unit itself.",
        )
    low, high = (
        data.values[key] * column.get_factor(ENERGY_UNITS)
        for key, column in zip(("low", "high"), columns, strict=True)
    )
    rows = np.unique([data.values["density"], low, high], axis=1)
    require(
        np.diff(rows[0]).all(),
        "it has several rows for one density, as two levels or models would. Keep one band.",
    )
    return rows


def _build_band(data: Data, max_density: float, kind: str) -> tuple[PressureBand, str]:
    given, low, high = _read_edges(data)
    column = data.columns["density"]
    units = (
        column.get_factors(BARYON_UNITS)
        if column.unit
        else {x: BARYON_UNITS[x] for x in ("fm^-3", "n_sat")}
    )
    # The pressure at saturation differs thirty-fold between the two units, so it tells them apart.
    for unit, factor in units.items():  # noqa: B007
        density = given * factor
        pressure = np.interp(
            SATURATION_DENSITY * (1 + 1e-9), density, (low + high) / 2, np.nan, np.nan
        )
        if _SATURATION_PRESSURE_RANGE[0] < pressure < _SATURATION_PRESSURE_RANGE[1]:
            break
    else:
        raise InputError(
            "its pressure at saturation is not that of neutron-star matter. Densities must reach "
            "n_sat, and pressures be in MeV/fm^3 unless their headings state a unit."
        )
    is_used = (density >= 0.9 * SATURATION_DENSITY) & (density <= max_density)
    falls = (np.diff(low[is_used]) < 0).sum() + (np.diff(high[is_used]) < 0).sum()
    require(
        falls < 2 or not np.diff(np.sign(np.diff(low[is_used]))).astype(bool).sum() > 2,
        "its pressures zigzag, as interleaved bands of two levels or models would. Keep one band.",
    )
    grid = np.linspace(SATURATION_DENSITY, min(max_density, density[-1]), _POINT_COUNT)
    band = PressureBand(grid, np.interp(grid, density, low), np.interp(grid, density, high))
    check_band(band)
    top = grid[-1] / SATURATION_DENSITY
    return band, f"densities in {unit}; a {kind} bound from 1 to {top:.3g} n_sat"


def read_band(
    path: PathLike, columns: str | None, up_to: float, *, is_hard: bool = False
) -> tuple[PressureBand, str]:
    """The band from saturation to `up_to` times that, and a note on how it was read."""
    require(1 <= up_to <= 3, f"`chiral_eft_to` must lie from 1 to 3 n_sat, not {up_to:g}.")
    with prefix_errors(path):
        data = read_data(Path(path), "band", columns, None, [])
        band, note = _build_band(data, up_to * SATURATION_DENSITY, "hard" if is_hard else "soft")
    return band, f"{BAND_NOTE_PREFIX}{Path(path).name}; {note}."
