"""The equations of state that are known by name."""

import difflib
import math
import re
from dataclasses import replace

import numpy as np

from eos_tov.eos.fits import FITS, TableFit
from eos_tov.eos.model import TABLE_ROUNDING, EquationOfState
from eos_tov.eos.polytrope import READ_FITS, four_parameter_polytrope
from eos_tov.eos.segments import Segment, compute_box_cox, compute_top_pressure
from eos_tov.eos.spec import build_surface_polytrope

_CITATIONS = {
    "SLy": "Douchin & Haensel (2001), A&A 380, 151",
    "PS": "Pandharipande & Smith (1975), Nucl. Phys. A 237, 507, with a pion condensate",
    "DD2": "Typel et al. (2010), PRC 81, 015803; Hempel & Schaffner-Bielich (2010), NPA 837, 210",
    "SFHo": "Steiner, Hempel & Fischer (2013), ApJ 774, 17",
    "BHBLphi": "Banik, Hempel & Bandyopadhyay (2014), ApJS 214, 22",
    "APR4": "Akmal, Pandharipande & Ravenhall (1998), PRC 58, 1804",
}
_READ_CITATION = "Read, Lackey, Owen & Friedman (2009), PRD 79, 124032, Table III"
_ALIASES = {"AP4": "APR4", "APR4-pp": "AP4-pp", "SLy4": "SLy", "BHBΛφ": "BHBLphi"}

NAMES = (*FITS, *(f"{name}-pp" for name in READ_FITS))
_NAMES_BY_KEY = {name.casefold(): _ALIASES.get(name, name) for name in (*NAMES, *_ALIASES)}


def build_fitted_segments(fit: TableFit) -> np.ndarray:
    first = build_surface_polytrope(*fit.surface, fit.surface_potential)
    rows = [Segment(*first[0])]
    for top, cs2, g in fit.segments:
        below, span = rows[-1], math.log(top / rows[-1].density)
        sigma = cs2 * (1 + below.eta)
        pressure_increment = (
            fit.surface_potential * below.density * sigma * compute_box_cox(1 + g, span)
        )
        eta = below.eta + sigma * compute_box_cox(g, span)
        segment = Segment(top, eta, sigma - g * below.eta, g, 0.0, fit.surface_potential)
        rows.append(
            segment._replace(
                pressure_offset=compute_top_pressure(below)
                + pressure_increment
                - compute_top_pressure(segment)
            )
        )
    return np.array(rows)


def is_built_in(name: str) -> bool:
    return name.casefold() in _NAMES_BY_KEY


def build_named_eos(name: str) -> EquationOfState:
    name = _NAMES_BY_KEY[name.casefold()]
    if name in FITS:
        source = f"built in: a fit to the table of {_CITATIONS[name]}"
        return EquationOfState(build_fitted_segments(FITS[name]), name, source, (), TABLE_ROUNDING)
    eos = four_parameter_polytrope(*READ_FITS[name.removesuffix("-pp")])
    return replace(
        eos, name=name, source=f"built in: the four-parameter polytrope of {_READ_CITATION}"
    )


def format_unknown_name_message(name: str) -> str:
    if re.search(r"[./\\]", name):
        return f"{name}: no such file or directory."
    key = name.casefold()
    matches = difflib.get_close_matches(key, _NAMES_BY_KEY, 5) + difflib.get_close_matches(
        f"{key}-pp", _NAMES_BY_KEY, 1, 1
    )
    suggestions = ", ".join(dict.fromkeys(_NAMES_BY_KEY[match] for match in matches))
    hint = (
        f"Did you mean {suggestions}?" if matches else f"The built-in EoSs are {', '.join(NAMES)}."
    )
    return f"{name!r} is neither a file nor a built-in EoS. {hint}"
