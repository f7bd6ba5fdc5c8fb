"""Units as files spell them, and their factors to the public units."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from eos_tov.units import (
    BARYON_MASS,
    DYN_CM2,
    G_CM3,
    HBAR_C,
    PER_KM2,
    SATURATION_DENSITY,
    SOLAR_MASS_KM,
)

# To MeV/fm^3. Units of mass density stand for energy density over c^2.
ENERGY_UNITS = {
    "MeV/fm^3": 1.0,
    "GeV/fm^3": 1e3,
    "fm^-4": HBAR_C,
    "MeV^4": HBAR_C**-3,
    "g/cm^3": G_CM3,
    "dyn/cm^2": DYN_CM2,
    "kg/m^3": 1e-3 * G_CM3,
    "Pa": 10 * DYN_CM2,
    "cm^-2": 1e10 * PER_KM2,
    "m^-2": 1e6 * PER_KM2,
    "km^-2": PER_KM2,
    "Msun^-2": PER_KM2 / SOLAR_MASS_KM**2,
}
NUMBER_UNITS = {"fm^-3": 1.0, "cm^-3": 1e-39, "m^-3": 1e-45, "n_sat": SATURATION_DENSITY}
# To fm^-3: a baryon density may be given as a rest-mass density.
BARYON_UNITS = NUMBER_UNITS | {unit: size / BARYON_MASS for unit, size in ENERGY_UNITS.items()}
SPECIFIC_ENERGY_UNITS = {"c^2": 1.0, "erg/g": DYN_CM2 / G_CM3, "J/kg": 1e4 * DYN_CM2 / G_CM3}
PARTICLE_ENERGY_UNITS = {"MeV": 1.0, "GeV": 1e3}
MASS_UNITS = {"Msun": 1.0, "km": 1 / SOLAR_MASS_KM, "g": 1 / 1.98841e33, "kg": 1 / 1.98841e30}
RADIUS_UNITS = {"km": 1.0, "m": 1e-3, "cm": 1e-5}
INERTIA_UNITS = {
    "Msun km^2": 1.0,
    "g cm^2": 1e-10 * MASS_UNITS["g"],
    "kg m^2": 1e-6 * MASS_UNITS["kg"],
}
DISTANCE_UNITS = {"Mpc": 1.0, "Gpc": 1e3}

SYSTEMS = {
    "nuclear": ("MeV/fm^3", "fm^-3", "MeV"),
    "cgs": ("g/cm^3", "dyn/cm^2", "cm^-3", "erg/g"),
    "si": ("kg/m^3", "Pa", "m^-3", "J/kg"),
    "geometric": ("cm^-2", "m^-2", "km^-2", "Msun^-2", "c^2"),
}
_PER_VOLUME = "(?:/{0}3|{0}-?3)"
_SPELLINGS = {
    "MeV/fm^3": "mev" + _PER_VOLUME.format("fm"),
    "GeV/fm^3": "gev" + _PER_VOLUME.format("fm"),
    "fm^-4": "1?/fm4|fm-?4",
    "MeV^4": "mev4",
    "g/cm^3": "gr?" + _PER_VOLUME.format("cm") + "|g/?cc",
    "dyn/cm^2": "dyne?s?(?:/cm2|cm-?2)|ba|barye|ergs?" + _PER_VOLUME.format("cm"),
    "kg/m^3": "kg" + _PER_VOLUME.format("m"),
    "Pa": "pa|pascals?|n/m2|j" + _PER_VOLUME.format("m"),
    **{f"{length}^-2": f"1?/{length}2|{length}-?2" for length in ("cm", "m", "km")},
    "Msun^-2": "1?/msun2|msun-?2|g=c=msun=1|c=g=msun=1",
    **{f"{length}^-3": "1?" + _PER_VOLUME.format(length) for length in ("fm", "cm", "m")},
    "n_sat": "n0|nsat|ns|rho0|rhosat",
    "c^2": "c2|dimensionless",
    "erg/g": "ergs?(?:/g|g-1)|cm2/s2",
    "J/kg": "j/kg|jkg-1|m2/s2",
    "MeV": "mev(?:/baryon|/nucleon)?",
    "Msun": "m(?:sun|sol|solar|o)|solar(?:mass(?:es)?)?",
    "Msun km^2": "m(?:sun|sol|o)km2",
    "g cm^2": "gcm2",
    "kg m^2": "kgm2",
    "km": "km|kilomet(?:er|re)s?",
    **{unit: unit.lower() for unit in ("GeV", "cm", "m", "kg", "g", "Mpc", "Gpc", "cgs", "si")},
    "nuclear": "nuclear|nuc",
    "geometric": "geom?|geometric|geometri[sz]ed|g=c=1|c=g=1",
}
_NAMES = tuple(_SPELLINGS)
_SCALE = r"[x×]?(\d+(?:\.\d+)?e[+-]?\d+)[x×]?"
_UNIT = re.compile(f"(?:{_SCALE})?(?:{'|'.join(f'({x})' for x in _SPELLINGS.values())})")
UNIT_PATTERN = f"(?:1e[+-]?\\d+)?(?:{'|'.join(_SPELLINGS.values())})"

_POWER_OF_TEN = re.compile(r"10(?:(?:\^|\*\*)[{(]?([+-]?\d+)[})]?|([⁻⁰¹²³⁴-⁹]+))")
_MARKUP = re.compile(r"\\(?:mathrm|rm|text|,)|[\s_#${}\\^*·\"']|\.(?!\d)|(?<=[a-z])-(?=[a-z])")
_SYNONYMS = {"−": "-", "⊙": "sun", "☉": "sun", "odot": "sun"}


class Unit(NamedTuple):
    names: tuple[str, ...]  # one unit, or those of a system
    scale: float  # 1e33 in "1e33 dyn/cm^2"


@lru_cache(maxsize=1024)
def normalize_label(text: str) -> str:
    """A heading or unit in lower case, without spacing and LaTeX markup."""
    if "10" in text:
        text = _POWER_OF_TEN.sub(r"1e\1\2", text)
    text = unicodedata.normalize("NFKC", text).casefold()
    for spelling, replacement in _SYNONYMS.items():
        text = text.replace(spelling, replacement)
    text = re.sub("(?<![a-z])per(?![a-z])", "/", text) if "per" in text else text
    return _MARKUP.sub("", text)


@lru_cache(maxsize=1024)
def parse_unit(text: str) -> Unit | None:
    match = _UNIT.fullmatch(normalize_label(text).strip("()[]"))
    if match is None or match.lastindex is None:
        return None
    name = _NAMES[match.lastindex - 2]
    return Unit(SYSTEMS.get(name, (name,)), float(match[1] or 1))
