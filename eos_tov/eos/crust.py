"""Matter below saturation."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.eos.segments import Segment, compute_top_pressure
from eos_tov.eos.spec import (
    SegmentSpec,
    SegmentType,
    build_spec,
    build_surface_polytrope,
    integrate_spec,
)
from eos_tov.errors import require
from eos_tov.units import G_CM3, REST_MASS_G_CM3, SATURATION_DENSITY

# The SLy crust of Read, Lackey, Owen & Friedman (2009), PRD 79, 124032, Table II. Only the first
# K is taken (P/c^2 and rho in g/cm^3): the later ones follow from continuity.
_SLY_FIRST_K = 6.80110e-9
_SLY_BREAKS_G_CM3 = (2.44034e7, 3.78358e11, 2.62780e12)
_SLY_OUTER_GAMMAS = (1.58425, 1.28733, 0.62223)
SLY_INNER_GAMMA = 1.35692

CRUST_TOP = 0.5 * SATURATION_DENSITY


@cache
def build_sly_outer_crust() -> np.ndarray:
    """The table of the first three polytropes. The fourth ends where the core begins."""
    first, gamma = _SLY_BREAKS_G_CM3[0], _SLY_OUTER_GAMMAS[0]
    base = build_surface_polytrope(
        first * REST_MASS_G_CM3, _SLY_FIRST_K * first**gamma * G_CM3, gamma
    )
    segments = [
        SegmentSpec(SegmentType.POLYTROPE, top * REST_MASS_G_CM3, gamma)
        for top, gamma in zip(_SLY_BREAKS_G_CM3[1:], _SLY_OUTER_GAMMAS[1:], strict=True)
    ]
    return integrate_spec(build_spec(base, segments), single=True).segments


@cache
def _build_sly_crust() -> np.ndarray:
    inner = SegmentSpec(SegmentType.POLYTROPE, CRUST_TOP, SLY_INNER_GAMMA)
    return integrate_spec(build_spec(build_sly_outer_crust(), [inner]), single=True).segments


def get_crust_top_pressure() -> float:
    return compute_top_pressure(Segment(*_build_sly_crust()[-1]))


def build_joined_crust(pressure: ArrayLike, density: float) -> tuple[np.ndarray, list[SegmentSpec]]:
    """SLy up to half of saturation, then one polytrope to `pressure` at `density`."""
    return _build_sly_crust(), [SegmentSpec(SegmentType.POLYTROPE_TO_PRESSURE, density, pressure)]


class CrustFit(NamedTuple):
    """Polytropes from vacuum to CRUST_END."""

    surface_potential: float  # MeV
    first_pressure: float  # at the first break, MeV/fm^3
    breaks: tuple[float, ...]  # fm^-3
    gammas: tuple[float, ...]


SATURATION_RANGE = (0.11, 0.18)  # fm^-3: where a core may be joined to a named crust
CRUST_END = SATURATION_RANGE[1]

# Fits (tools/fit_crusts.py) to the tables of
#   SLy: Douchin & Haensel (2001), A&A 380, 151
#   PS:  Pandharipande & Smith (1975), the variant with a pion condensate
#   DD2: Typel et al. (2010), PRC 81, 015803, as tabulated by Hempel & Schaffner-Bielich (2010)
# fmt: off
CRUSTS = {
    "SLy": CrustFit(
        931.1828, 1.15068e-08,
        (5.86828e-08, 2.35786e-05, 0.000329025, 0.00127917, 0.00241331, 0.0406298, 0.0730206,
         0.0994627, 0.15),
        (1.4785, 1.29578, 1.21011, 0.529468, 1.1743, 1.33747, 1.54858, 2.19445, 2.71635, 2.94474),
    ),
    "PS": CrustFit(
        926.3351, 2.25167e-08,
        (9.64071e-08, 0.000180968, 0.000811586, 0.0119929, 0.0800154, 0.0822732, 0.118078, 0.139024,
         0.160879),
        (1.46468, 1.28266, 0.568001, 1.18149, 1.55761, 42.4021, 2.62887, 2.58985, 2.61135, 2.63599),
    ),
    "DD2": CrustFit(
        930.3699, 3.12169e-08,
        (1.2193e-07, 1.55191e-05, 0.000235957, 0.00130041, 0.0139718, 0.0497408, 0.110359, 0.133465,
         0.161016),
        (1.40923, 1.28389, 1.23271, 0.592156, 1.19209, 1.60171, 2.40037, 2.68321, 2.9662, 3.2658),
    ),
}
# fmt: on


def normalize_crust_name(name: str) -> str:
    """Return the key of CRUSTS that equals `name`, ignoring case."""
    names = {known.lower(): known for known in CRUSTS}
    require(name.lower() in names, f"unknown crust {name!r}. Choose from {', '.join(CRUSTS)}.")
    return names[name.lower()]


def build_crust_table(fit: CrustFit, end: float) -> np.ndarray:
    """The table of a crust truncated at density `end`. Segments above it have zero width."""
    base = build_surface_polytrope(
        fit.breaks[0], fit.first_pressure, fit.gammas[0], fit.surface_potential
    )
    tops = np.minimum([*fit.breaks[1:], CRUST_END], end)
    segments = [
        SegmentSpec(SegmentType.POLYTROPE, *pair) for pair in zip(tops, fit.gammas[1:], strict=True)
    ]
    return integrate_spec(build_spec(base, segments), single=True).segments
