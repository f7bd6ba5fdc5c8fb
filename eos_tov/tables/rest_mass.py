"""Whether a density that its file leaves open is the energy density or the rest-mass density."""

import re

from eos_tov.errors import require
from eos_tov.tables.quantities import ENERGY, SYMBOLS
from eos_tov.tables.readings import Reading
from eos_tov.tables.star_checks import summarize_stars

_HEAVY_PULSAR = 1.9  # Msun: below every measured mass near 2
_MAX_RADIUS = 14.5  # km at 1.4 Msun: above every measured radius
_NUCLEAR_UNITS = ("MeV/fm^3", "GeV/fm^3", "fm^-4", "MeV^4")
_REST_MASS_COMMENT = re.compile(r"(?i)(rest|baryon(ic)?)[- _]?mass[- _]dens")
_ENERGY_COMMENT = re.compile(r"(?i)energy[- _]dens")


def _is_ambiguous(reading: Reading, has_heading: bool, comments: str) -> bool:
    """A rest mass that is taken for eps gives stars some 20% too heavy, and often acausal."""
    unit = reading.units[ENERGY]
    if _REST_MASS_COMMENT.search(comments):
        return True
    if _ENERGY_COMMENT.search(comments) or unit in ("dyn/cm^2", "Pa"):
        return False
    if unit in _NUCLEAR_UNITS and not has_heading:
        return False
    stars = summarize_stars(reading.rows)
    if unit in _NUCLEAR_UNITS and stars.is_causal:  # a rest-mass density is rare in these units
        return False
    if summarize_stars(reading.rows, is_rest_mass=True).max_mass > _HEAVY_PULSAR:
        return True
    # The pulsars exclude the rest-mass reading, which decides only if the other is viable.
    is_viable = stars.max_mass > _HEAVY_PULSAR and stars.is_causal
    return stars.radius > _MAX_RADIUS or (has_heading and not is_viable)


def check_rest_mass(reading: Reading, comments: str, notes: list[str]) -> None:
    if not reading.layout.may_be_rest_mass or reading.first_law == "confirmed":
        return
    index = reading.layout.get_indices()[ENERGY]
    heading = reading.layout.columns[index].heading
    name = repr(heading) if heading else f"column {index + 1}"
    require(
        not _is_ambiguous(reading, bool(heading), comments),
        f"{name} is ambiguous, and its two meanings give different stars. State\n"
        f"  {reading.format_option(SYMBOLS | {ENERGY: 'rho0'})} for the rest-mass density, or\n"
        f"  {reading.format_option()} for the total energy density.",
    )
    notes.append(f"Took {name} for the total energy density, rest mass included.")
