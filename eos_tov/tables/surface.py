"""What lies between a table's lowest row and the surface of the star."""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.eos.crust import CRUSTS
from eos_tov.eos.enthalpy import STIFF
from eos_tov.errors import InputError, require
from eos_tov.tables.crust import (
    INNER_CRUST_ENERGY,
    UNIFORM_RATIO,
    compute_crust_pressure,
    join_crust,
)
from eos_tov.tables.rows import CORE_ENERGY, Rows, has_high_sound_speed, is_first_row_outlier
from eos_tov.units import G_CM3

SELF_BOUND, POLYTROPE = "self-bound", "polytrope"
_SURFACES = {name.lower(): name for name in ("auto", SELF_BOUND, POLYTROPE, *CRUSTS)}

_ENVELOPE_ENERGY = 1e5 * G_CM3  # all matter thinner than this adds under a metre to a neutron star
_MAX_JOIN_ENERGY = 200.0  # MeV/fm^3
_MIN_GAMMA = 1.15  # a softer polytrope has a vast envelope, or no surface at all
_MAX_CRUST_GAMMA = 1.6
_FERMI_GAS_RATIO = 0.3  # of the crust's pressure
_PROBE_ENERGIES = np.array([0.01, 8.0, 24.0, 100.0, 180.0])  # MeV/fm^3: outer crust to outer core


class CompletedRows(NamedTuple):
    rows: Rows
    gamma: float  # of the polytrope below the first row; unused if the pressure there is zero


def _estimate_first_gamma(rows: Rows) -> float:
    """Gamma at the first row, from the chord if that is so steep that P nears zero."""
    (e0, e1), (p0, p1) = rows.energy[:2].tolist(), rows.pressure[:2].tolist()
    if p0 == 0:
        return math.inf
    exponent = math.log(p1 / p0) / math.log(e1 / e0)
    gamma = exponent * (1 + math.sqrt(p0 / e0 * p1 / e1))
    return gamma if exponent < 0.5 * STIFF else (p1 - p0) / (e1 - e0) * e0 / p0


def _starts_as_polytrope(rows: Rows) -> bool:
    """Whether Gamma is constant over a five-fold density, and too large for a crust."""
    steps = np.arange(4)
    indices = rows.energy.searchsorted(0.999 * rows.energy[0] * np.array([1, 1.7, 2.9, 5]))
    indices = np.maximum.accumulate(indices - steps) + steps  # distinct, on a sparse grid too
    if indices[-1] >= len(rows.energy):
        return False
    energy, pressure = rows.energy[indices], rows.pressure[indices]
    in_energy, ratio = np.diff(np.log(pressure)) / np.diff(np.log(energy)), pressure / energy
    in_density = in_energy * (1 + np.sqrt(ratio[1:] * ratio[:-1]))
    return any(g.min() > _MAX_CRUST_GAMMA and np.ptp(g) < 0.02 for g in (in_energy, in_density))


def _is_uniform_matter(rows: Rows) -> bool:
    """Whether a nuclear core continues, without nuclei, through the densities of the inner crust.

    It is then softer than a crust there and stiffens towards saturation, as no Fermi gas does.
    """
    indices = rows.energy.searchsorted(_PROBE_ENERGIES)
    if indices[-1] == len(rows.energy) or indices[1] == indices[2] or indices[3] == indices[4]:
        return False
    energy, pressure = rows.energy[indices], rows.pressure[indices]
    if not (pressure[:2] < UNIFORM_RATIO * compute_crust_pressure(energy[:2])).all():
        return False
    crust_gamma, _, core_gamma = np.diff(np.log(pressure[1:])) / np.diff(np.log(energy[1:]))
    return bool(core_gamma > crust_gamma + 0.3)


def choose_surface(rows: Rows, *, refuse_ambiguous: bool = True) -> str:
    if is_first_row_outlier(rows):
        rows = rows.select(slice(1, None))
    energy, gamma = rows.energy[0], _estimate_first_gamma(rows)
    if energy < INNER_CRUST_ENERGY and rows.pressure[0] > 0 and _is_uniform_matter(rows):
        return POLYTROPE if _starts_as_polytrope(rows) else "SLy"
    if energy < _ENVELOPE_ENERGY:
        return POLYTROPE
    if gamma >= STIFF and (energy > CORE_ENERGY or has_high_sound_speed(rows)):
        return SELF_BOUND
    require(
        not refuse_ambiguous or (energy <= _MAX_JOIN_ENERGY and not has_high_sound_speed(rows)),
        f"the table starts at eps = {energy:.4g} and P = {rows.pressure[0]:.3g} MeV/fm^3: too "
        "dense or stiff to join a crust safely, and too far from zero pressure to be clearly "
        'self-bound. Add rows, or choose `surface="SLy"` or `surface="self-bound"`.',
    )
    # A Fermi gas or a polytrope is a model with a surface of its own.
    is_gas = rows.pressure[0] < _FERMI_GAS_RATIO * compute_crust_pressure(energy)
    is_complete = (is_gas and energy < INNER_CRUST_ENERGY) or (
        energy < CORE_ENERGY and _starts_as_polytrope(rows)
    )
    return POLYTROPE if is_complete and _MIN_GAMMA <= gamma < STIFF else "SLy"


def _complete_self_bound(rows: Rows, notes: list[str]) -> CompletedRows:
    (e0, e1), (p0, p1) = rows.energy[:2], rows.pressure[:2]
    surface = e0 - p0 * (e1 - e0) / (p1 - p0) if p1 > p0 else -math.inf
    require(surface > 0, "the lowest rows do not lead to zero pressure at any density.")
    notes.append(
        f"Self-bound: the pressure is zero at eps = {surface:.5g} MeV/fm^3. No crust added."
    )
    if surface > (1 - 1e-9) * e0:
        return CompletedRows(rows._replace(pressure=np.append(0.0, rows.pressure[1:])), math.inf)
    return CompletedRows(rows.prepend(np.array([surface]), np.zeros(1)), math.inf)


def _complete_polytrope(rows: Rows, notes: list[str]) -> CompletedRows:
    energy, pressure, gamma = rows.energy[0], rows.pressure[0], _estimate_first_gamma(rows)
    if energy >= _ENVELOPE_ENERGY:
        require(
            gamma >= _MIN_GAMMA and pressure < 0.1 * energy,
            'no polytrope leads from the lowest rows to a surface. Pass `surface="SLy"`.',
        )
        notes.append(
            f"No crust added: below {energy / G_CM3:.3g} g/cm^3 the table continues as its own "
            f'polytrope, of Gamma {gamma:.3g}. For a crust, pass `surface="SLy"`.'
        )
    elif gamma < _MIN_GAMMA:
        # The photons of a warm table leave a floor of pressure that no cold star has.
        notes.append("The pressure levels off in the lowest rows. The star ends at that level.")
        return CompletedRows(rows._replace(pressure=rows.pressure - pressure), math.inf)
    return CompletedRows(rows, min(gamma, STIFF))


def complete_surface(rows: Rows, surface: str, notes: list[str]) -> CompletedRows:
    chosen = _SURFACES.get(surface.lower())
    if chosen is None:
        raise InputError(f"unknown `surface` {surface!r}. Use {', '.join(_SURFACES.values())}.")
    if chosen == "auto":
        chosen = choose_surface(rows)
    if chosen == SELF_BOUND:
        return _complete_self_bound(rows, notes)
    # An outlier with a crust's pressure is the last row of that crust.
    if is_first_row_outlier(rows) and not (
        chosen in CRUSTS
        and rows.energy[0] > INNER_CRUST_ENERGY
        and rows.pressure[0] > UNIFORM_RATIO * compute_crust_pressure(rows.energy[0])
    ):
        notes.append("Left out the lowest row: its pressure is an outlier.")
        rows = rows.select(slice(1, None))
    if chosen == POLYTROPE:
        return _complete_polytrope(rows, notes)
    return CompletedRows(join_crust(rows, chosen, notes), CRUSTS[chosen].gammas[0])
