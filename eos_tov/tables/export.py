"""Writes an equation of state as a table for other codes."""

from pathlib import Path

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import DENSITY, ETA
from eos_tov.errors import require
from eos_tov.io.atomic import PathLike, write_atomically, write_csv
from eos_tov.io.units import ENERGY_UNITS

_MIN_DENSITY = 1e-12  # fm^-3
_STEP = 0.02  # between rows, in ln P + ln eps
_ENVELOPE_SCALE = 3e-6
_RAMP_WIDTH, _RAMP_EXTENT = 1e-3, 0.1  # in ln P


def _choose_densities(eos: EquationOfState) -> np.ndarray:
    """Every edge of a segment, and enough between them."""
    tops, etas = eos.segments[:, DENSITY], eos.segments[:, ETA]
    parts, bottom, bottom_eta = [], min(_MIN_DENSITY, 0.1 * tops[0]), 0.0
    for top, eta in zip(tops, etas, strict=True):
        if bottom < top and eta > bottom_eta:
            low, high = eos.pressure([bottom * (1 + 1e-9), top])
            span = np.log(top / bottom) + np.log(high / max(low, 1e-3 * high * bottom / top))
            parts.append(np.geomspace(bottom, top, 2 + int(span / _STEP)))
        bottom, bottom_eta = top, eta
    return np.unique(np.concatenate([*parts, tops[-1:]]))


def _add_envelope(energy: np.ndarray, pressure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Self-bound matter gets an envelope: a few centimetres of a Gamma = 2 polytrope."""
    scale, is_kept = _ENVELOPE_SCALE * energy[0], pressure > 0.05 * energy[0]
    low = scale * np.exp(np.arange(-50, np.log(pressure[is_kept][0] / scale) - _STEP, 2 * _STEP))
    envelope = np.interp(low, pressure, energy) * np.tanh(np.sqrt(low / scale))
    return np.append(envelope, energy[is_kept]), np.append(low, pressure[is_kept])


def _smooth_jump(
    energy: np.ndarray, pressure: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """The jump at a pressure becomes a smooth ramp, whose rows thin out gradually."""
    flat = np.flatnonzero(pressure == level)
    jump, above = energy[flat[-1]] - energy[flat[0]], np.arange(len(energy)) > flat[0]
    level_energy = np.where(pressure == level, energy[flat[0]], energy - jump * above)
    offsets = _RAMP_WIDTH * np.sinh(
        np.linspace(-1, 1, 121) * np.arcsinh(_RAMP_EXTENT / _RAMP_WIDTH)
    )
    near = np.minimum(level * np.exp(offsets), pressure[-1])
    is_far = np.abs(np.log(pressure / level)) > _RAMP_EXTENT + 0.5 * _STEP
    rows = np.sort(np.append(np.unique(near), pressure[is_far]))
    ramp = 0.5 + 0.5 * np.tanh(np.log(rows / level) / _RAMP_WIDTH)
    return np.interp(rows, pressure, level_energy) + jump * ramp, rows


def _remove_jumps(energy: np.ndarray, pressure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """LALSimulation needs a rising pressure, and has no tidal term for a jump."""
    if pressure[0] == 0:
        energy, pressure = _add_envelope(energy, pressure)
    for level in np.unique(pressure[1:][np.diff(pressure) == 0]):
        if (pressure == level).sum() > 1:
            energy, pressure = _smooth_jump(energy, pressure, level)
    return energy, pressure


def save_eos(eos: EquationOfState, path: PathLike, *, force: bool = False) -> None:
    """Write LALSimulation's two columns, P and eps in m^-2; or, for a .csv, n, P and eps."""
    require(not eos.is_batch, "a table holds one EoS. Pick it from the batch with eos[i].")
    density = _choose_densities(eos)
    pressure, energy, _ = eos.matter(density)
    pressure[density <= eos.surface_density] = 0.0
    # Both sides of a jump get the very same pressure.
    is_increasing = np.diff(pressure, prepend=-1) > 1e-9 * pressure
    pressure = np.maximum.accumulate(np.where(is_increasing, pressure, 0.0))
    if Path(path).suffix.lower() == ".csv":
        columns = {"n [fm^-3]": density, "P [MeV/fm^3]": pressure, "eps [MeV/fm^3]": energy}
        write_csv(path, columns, force=force)
        return
    energy, pressure = _remove_jumps(energy, pressure)
    with write_atomically(path, force=force) as scratch:
        np.savetxt(scratch, np.c_[pressure, energy] / ENERGY_UNITS["m^-2"], "%.16e", "\t")
