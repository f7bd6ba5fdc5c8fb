"""The rows of a table in public units, and the repair of their defects."""

from typing import NamedTuple

import numpy as np

from eos_tov.eos.interpolation import GAP, is_strictly_increasing
from eos_tov.errors import InputError, require
from eos_tov.io.content import Limits

LIMITS = Limits(bytes=50_000_000, rows=200_000)
MIN_ROWS = 4
CORE_ENERGY = 120.0  # MeV/fm^3: denser matter is no crust
_DUPLICATE_TOLERANCE = 1e-10
_QUARK_SOUND_SPEED_SQUARED = 0.2
_PLACEHOLDER_RATIO = 1e6  # in pressure, from a first row to the second
# A dip of dP makes the enthalpy uncertain by dP/(eps + P), and the radius by some 50 km times that.
_MAX_ENTHALPY_ERROR, _NEGLIGIBLE_ENTHALPY_ERROR, _MAX_RELATIVE_DIP = 5e-3, 1e-5, 0.5
_MAX_CORE_DIPS = 3  # of over 2% in pressure
_FLAT_EXPONENT, _MIN_JUMP = 0.01, 0.01  # d ln P / d ln eps, and the relative growth of eps


class Rows(NamedTuple):
    energy: np.ndarray
    pressure: np.ndarray
    density: np.ndarray | None
    line: np.ndarray | None = None  # line numbers in the file

    def select(self, index: np.ndarray | slice) -> "Rows":
        return Rows._make(None if column is None else column[index] for column in self)

    def prepend(self, energy: np.ndarray, pressure: np.ndarray) -> "Rows":
        unknown = np.full(len(energy), np.nan)
        density = None if self.density is None else np.append(unknown, self.density)
        return Rows(np.append(energy, self.energy), np.append(pressure, self.pressure), density)

    def format_lines(self, index: np.ndarray) -> str:
        """'row 5', or '7 rows (5, 6, 9, ...)'."""
        assert self.line is not None
        lines = np.sort(self.line[index])
        listed = ", ".join(map(str, lines[:3])) + (", ..." if len(lines) > 3 else "")
        return f"row {listed}" if len(lines) == 1 else f"{len(lines)} rows ({listed})"


def has_high_sound_speed(rows: Rows) -> bool:
    """Whether sound is faster in the lowest rows than nuclear matter allows near saturation."""
    (e0, e1), (p0, p1) = rows.energy[:2], rows.pressure[:2]
    return bool(e0 > 0.1 * CORE_ENERGY and p1 - p0 > _QUARK_SOUND_SPEED_SQUARED * (e1 - e0))


def is_first_row_outlier(rows: Rows) -> bool:
    """Whether the first row lies off the curve of the next ones, or far below them in density."""
    if len(rows.energy) <= MIN_ROWS or rows.energy[1] < 1:
        return False
    energy, pressure = rows.energy[:MIN_ROWS], rows.pressure[:MIN_ROWS]
    slopes = (pressure[1:] - pressure[:-1]) / (energy[1:] - energy[:-1])
    is_isolated = energy[1] / energy[0] > GAP * energy[2] / energy[1] and slopes[0] > 0
    return bool(slopes[0] > 2.5 * slopes[1:].max() > 0 or is_isolated)


def _drop_rows(rows: Rows, mask: np.ndarray, reason: str, notes: list[str]) -> Rows:
    if not mask.any():
        return rows
    notes.append(f"Left out {rows.format_lines(mask)}: {reason}.")
    require((~mask).sum() >= MIN_ROWS, f"under {MIN_ROWS} rows are left after those with {reason}.")
    return rows.select(~mask)


def _sort_rows(rows: Rows, notes: list[str]) -> Rows:
    steps = np.diff(rows.energy)
    if (steps < 0).any():
        is_descending = (steps <= 0).all()
        notes.append(
            "Reversed the rows, which descend." if is_descending else "Sorted the rows by eps."
        )
    return rows.select(np.lexsort((rows.pressure, rows.energy)))


def _find_surface_energy(rows: Rows, first: int) -> float:
    """Where P is zero, just below the row `first`. A zero may be a negative pressure, clipped."""
    (e0, e1, e2), (p0, p1, p2) = (x[first - 1 : first + 2] for x in rows[:2])
    if p0 < 0:
        return e1 - p1 * (e1 - e0) / (p1 - p0)
    extrapolated = e1 - p1 * (e2 - e1) / (p2 - p1) if p2 > p1 else e0
    return extrapolated if extrapolated - e0 > 0.02 * (e1 - e0) else e0


def _drop_leading_rows(rows: Rows, notes: list[str]) -> Rows:
    """Those with no pressure, but for the point where self-bound matter reaches zero."""
    first, index = int(np.argmax(rows.pressure > 0)), np.arange(len(rows.energy))
    matter = rows.select(slice(first, None))
    is_dense = first and (rows.energy[first - 1] > CORE_ENERGY or has_high_sound_speed(matter))
    if is_dense and (
        has_high_sound_speed(matter)
        or not is_first_row_outlier(rows.select(slice(first - 1, None)))
    ):
        rows.energy[first - 1], rows.pressure[first - 1] = _find_surface_energy(rows, first), 0.0
        if rows.density is not None:
            rows.density[first - 1] = np.nan
        return _drop_rows(rows, index < first - 1, "no positive pressure", notes)
    (p0, p1), (e0, e1) = matter.pressure[:2], matter.energy[:2]
    first += bool(p1 > _PLACEHOLDER_RATIO * p0 and e1 < 2 * e0 < 0.1 * CORE_ENERGY)
    return _drop_rows(rows, index < first, "a placeholder, or no positive pressure", notes)


def _remove_dips(rows: Rows, notes: list[str]) -> Rows:
    envelope = np.maximum.accumulate(rows.pressure)
    dip = envelope - rows.pressure
    error = dip / (rows.energy + envelope)
    is_deep = (dip > _MAX_RELATIVE_DIP * envelope) & (error > _NEGLIGIBLE_ENTHALPY_ERROR)
    is_deep |= error > _MAX_ENTHALPY_ERROR
    if is_deep.any():
        first = np.flatnonzero(is_deep)[:1]
        peak = np.array([np.argmax(rows.pressure[: first[0]])])
        raise InputError(
            f"the pressure falls by {(dip / envelope)[first[0]]:.0%} from "
            f"{rows.format_lines(peak)} to {rows.format_lines(first)} while the density rises. "
            "Correct the row, or replace an unstable interval with a Maxwell construction."
        )
    is_in_core = (dip > 0) & (rows.energy > CORE_ENERGY)
    if is_in_core.any():
        is_notable = is_in_core & (dip > 0.02 * envelope)
        require(
            (is_notable[1:] & ~is_notable[:-1]).sum() <= _MAX_CORE_DIPS,
            f"the pressure zigzags at {rows.format_lines(is_in_core)}. If the file mixes several "
            "models, give each a file of its own.",
        )
        notes.append(
            f"Held the pressure level through a small dip at {rows.format_lines(is_in_core)}."
        )
    rows = rows._replace(pressure=envelope)
    return _drop_rows(rows, (dip > 0) & ~is_in_core, "a dip in pressure, as at a crust seam", notes)


def _note_jumps(rows: Rows, notes: list[str]) -> None:
    is_flat = np.diff(rows.pressure) <= _FLAT_EXPONENT * rows.pressure[1:] * np.diff(
        np.log(rows.energy)
    )
    edges = np.diff(is_flat.astype(int), prepend=0, append=0)
    low, high = rows.energy[edges == 1], rows.energy[edges == -1]
    jumps = np.flatnonzero((high > (1 + _MIN_JUMP) * low) & (high > 0.1 * CORE_ENERGY))
    if len(jumps):
        listed = "; ".join(f"{low[i]:.4g} to {high[i]:.4g}" for i in jumps[-5:])
        more = f", and {len(jumps) - 5} below" if len(jumps) > 5 else ""
        notes.append(
            f"Kept as a first-order jump at constant pressure: eps {listed} MeV/fm^3{more}."
        )


def repair_rows(rows: Rows, notes: list[str]) -> Rows:
    """Rows in which eps increases and P never decreases. Each change is added to `notes`."""
    count = len(rows.energy)
    if not MIN_ROWS <= count <= LIMITS.rows:
        raise InputError(
            f"the table has {count:,} rows, and must have {MIN_ROWS} to {LIMITS.rows:,}."
        )
    if is_strictly_increasing(rows.energy, rows.pressure):
        return rows
    if rows.line is None:
        rows = rows._replace(line=np.arange(1, count + 1))
    rows = _drop_rows(rows, ~np.isfinite(rows.energy + rows.pressure), "no finite value", notes)
    rows = _drop_rows(rows, rows.energy <= 0, "a placeholder, or no positive density", notes)
    require((rows.pressure > 0).sum() >= MIN_ROWS, "too few rows have a positive pressure.")
    rows = _remove_dips(_drop_leading_rows(_sort_rows(rows, notes), notes), notes)
    is_duplicate = np.diff(rows.energy, prepend=0) <= _DUPLICATE_TOLERANCE * rows.energy
    rows = _drop_rows(rows, is_duplicate, "a repeated density", notes)
    _note_jumps(rows, notes)
    gaps = (rows.energy[1:] > np.maximum(GAP * rows.energy[:-1], 1)) & (np.diff(rows.pressure) > 0)
    if gaps.any():
        notes.append(
            f"The density rises over {GAP:g}-fold to "
            f"{rows.format_lines(np.flatnonzero(gaps) + 1)}, and P is interpolated across. "
            "For a jump, repeat the pressure."
        )
    return rows
