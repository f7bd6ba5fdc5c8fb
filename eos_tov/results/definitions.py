"""The named quantities of an EoS: their keys, labels and formulas."""

import re
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from eos_tov.eos.model import Matter
from eos_tov.errors import require
from eos_tov.results.core_matter import compute_peak_sound_speed_squared, compute_trace_anomaly
from eos_tov.solver.sequences import StellarSequences
from eos_tov.solver.stars import solve_stars
from eos_tov.units import SATURATION_DENSITY

MIN_STAR_MASS = 0.2  # Msun


class Unit(NamedTuple):
    suffix: str = ""  # of a key
    text: str = ""
    latex: str = ""


class Quantity(NamedTuple):
    key: str  # in the summary and the data frame
    name: str  # the key without its unit, as in `result.members.max_mass`
    label: str
    plot_label: str  # valid in LaTeX and in Matplotlib
    compute: Callable[[StellarSequences], np.ndarray]
    mass: float | None = None  # of the star that it describes, in Msun
    density: float | None = None  # at which it is evaluated, in fm^-3


KM = Unit("_km", " (km)", " (km)")
MSUN = Unit("_msun", " (Msun)", r" ($M_\odot$)")
NSAT = Unit("_nsat", " (n_sat)", r" ($n_\mathrm{sat}$)")
_MEV_FM3 = Unit("_mev_fm3", " (MeV/fm^3)", " (MeV fm$^{-3}$)")
_MSUN_KM2 = Unit("_msun_km2", " (Msun km^2)", r" ($M_\odot$ km$^2$)")
_LAMBDA, _INERTIA = "tidal_deformability", "moment_of_inertia"

# By the stem of the key: the symbol in text and in LaTeX, the unit, and the formula.
_AT_MASS: dict[str, tuple[str, str, Unit, Callable[[StellarSequences, float], np.ndarray]]] = {
    "radius": ("R", "R_{#}", KM, lambda x, m: x.interpolate("radius", m)),
    "lambda": ("Lambda", r"\Lambda_{#}", Unit(), lambda x, m: x.interpolate(_LAMBDA, m)),
    "moment_of_inertia": ("I", "I_{#}", _MSUN_KM2, lambda x, m: x.interpolate(_INERTIA, m)),
    "central_density": (
        "nc",
        r"n_{\mathrm{c},#}",
        NSAT,
        lambda x, m: x.interpolate("central_density", m) / SATURATION_DENSITY,
    ),
    "star_count": ("N", "N_{#}", Unit(), lambda x, m: x.count_at_mass(m)),  # two or more are twins
}
_AT_DENSITY: dict[str, tuple[str, str, Unit, Callable[[Matter], np.ndarray]]] = {
    "pressure": ("P", "P", _MEV_FM3, lambda x: x.pressure),
    "energy_density": ("eps", r"\varepsilon", _MEV_FM3, lambda x: x.energy_density),
    "sound_speed_squared": ("cs^2", "c_s^2", Unit(), lambda x: x.sound_speed_squared),
    "trace_anomaly": ("Delta", r"\Delta", Unit(), compute_trace_anomaly),
}
_NUMBER = r"(\d{1,3}(?:[p.]\d{1,6})?)"


def _compute_max_mass_radius(sequences: StellarSequences) -> np.ndarray:
    density, rtol = sequences.max_mass_density, sequences.rtol
    return solve_stars(sequences.eos, density, rtol=rtol, paired=True).radius


def _compute_central_matter(sequences: StellarSequences) -> Matter:
    return sequences.eos.matter(sequences.max_mass_density, paired=True)


_AT_MAX_MASS: dict[str, tuple[str, str, Unit, Callable[[StellarSequences], np.ndarray]]] = {
    "max_mass": ("Mmax", r"M_\mathrm{max}", MSUN, lambda x: x.max_mass),
    "max_mass_radius": ("R(Mmax)", r"R(M_\mathrm{max})", KM, _compute_max_mass_radius),
    "max_mass_central_density": (
        "nc(Mmax)",
        r"n_\mathrm{c}(M_\mathrm{max})",
        NSAT,
        lambda x: x.max_mass_density / SATURATION_DENSITY,
    ),
    "max_mass_central_pressure": (
        "Pc(Mmax)",
        r"P_\mathrm{c}(M_\mathrm{max})",
        _MEV_FM3,
        lambda x: _compute_central_matter(x).pressure,
    ),
    "max_mass_trace_anomaly": (
        "Delta_c(Mmax)",
        r"\Delta_\mathrm{c}(M_\mathrm{max})",
        Unit(),
        lambda x: compute_trace_anomaly(_compute_central_matter(x)),
    ),
    "peak_sound_speed_squared": (
        "peak cs^2",
        r"c_{s,\mathrm{max}}^2",
        Unit(),
        lambda x: compute_peak_sound_speed_squared(x.eos, x.max_mass_density),
    ),
}


def format_unknown_key(key: str) -> str:
    examples = [*(f"{x}_1p4" for x in _AT_MASS), *(f"{x}_2nsat" for x in _AT_DENSITY)]
    return (
        f"unknown quantity {key!r:.80}. Choose from {', '.join([*examples, *_AT_MAX_MASS])}, with "
        "any mass in Msun for 1p4 and any density for 2nsat"
    )


def format_key_number(value: float) -> str:
    """1.338 becomes 1p338."""
    return f"{value:.6f}".rstrip("0").rstrip(".").replace(".", "p")


def _build_quantity(
    name: str, text: str, latex: str, unit: Unit, compute: Callable[[StellarSequences], np.ndarray]
) -> Quantity:
    return Quantity(name + unit.suffix, name, text + unit.text, f"${latex}${unit.latex}", compute)


def _define_at_mass(stem: str, mass: float) -> Quantity:
    require(mass >= MIN_STAR_MASS, f"a mass must be at least {MIN_STAR_MASS} Msun, not {mass:g}.")
    text, latex, unit, compute = _AT_MASS[stem]
    return _build_quantity(
        f"{stem}_{format_key_number(mass)}",
        f"{text}{mass}",
        latex.replace("#", str(mass)),
        unit,
        lambda sequences: compute(sequences, mass),
    )._replace(mass=mass)


def _define_at_density(stem: str, multiple: float) -> Quantity:
    require(multiple > 0, f"a density must be positive, not {multiple:g} n_sat.")
    (text, latex, unit, select), density = _AT_DENSITY[stem], multiple * SATURATION_DENSITY
    return _build_quantity(
        f"{stem}_{format_key_number(multiple)}nsat",
        f"{text}({multiple:g} n_sat)",
        rf"{latex}({multiple:g} n_\mathrm{{sat}})",
        unit,
        lambda sequences: select(sequences.eos.matter(density)),
    )._replace(density=density)


def define_quantity(key: str) -> Quantity | None:
    """The quantity that `key` names, with or without its unit; None if it names none."""
    for stem, (text, latex, unit, compute) in _AT_MAX_MASS.items():
        if key in (stem, stem + unit.suffix):
            return _build_quantity(stem, text, latex, unit, compute)
    for table, suffix, define in (
        (_AT_MASS, "", _define_at_mass),
        (_AT_DENSITY, "nsat", _define_at_density),
    ):
        for stem, entry in table.items():
            if match := re.fullmatch(f"{stem}_{_NUMBER}{suffix}(?:{entry[2].suffix})?", key):
                return define(stem, float(match[1].replace("p", ".")))
    return None


_KEY_FIGURES = "radius_1p4", "max_mass", "lambda_1p4", "pressure_2nsat", "pressure_3nsat"
# Every fit computes and stores these. The summary, `compare` and exports all follow this list.
QUANTITIES = tuple(cast(Quantity, define_quantity(name)) for name in _KEY_FIGURES)
