"""Piecewise polytropes: P = K rho^Gamma in each range of rest-mass density."""

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.eos.crust import SLY_INNER_GAMMA, build_sly_outer_crust
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import DENSITY, Segment, compute_top_pressure
from eos_tov.eos.spec import SegmentSpec, SegmentType, build_spec, build_surface_polytrope
from eos_tov.eos.validation import ParameterValidator, convert_to_array
from eos_tov.errors import require
from eos_tov.units import DYN_CM2, REST_MASS_G_CM3

MAX_DENSITY = 10.0  # fm^-3: four times the highest published central density
_MIN_FIRST_PRESSURE = 1e-300  # MeV/fm^3: below this, eta would be a subnormal number

_READ_BREAKS = (10**14.7 * REST_MASS_G_CM3, 1e15 * REST_MASS_G_CM3)

# log10 p1 and the three Gammas of Read, Lackey, Owen & Friedman (2009), PRD 79, 124032, Table III.
READ_FITS = {
    "PAL6": (34.380, 2.227, 2.189, 2.159),
    "SLy": (34.384, 3.005, 2.988, 2.851),
    "AP1": (33.943, 2.442, 3.256, 2.908),
    "AP2": (34.126, 2.643, 3.014, 2.945),
    "AP3": (34.392, 3.166, 3.573, 3.281),
    "AP4": (34.269, 2.830, 3.445, 3.348),
    "FPS": (34.283, 2.985, 2.863, 2.600),
    "WFF1": (34.031, 2.519, 3.791, 3.660),
    "WFF2": (34.233, 2.888, 3.475, 3.517),
    "WFF3": (34.283, 3.329, 2.952, 2.589),
    "BBB2": (34.331, 3.418, 2.835, 2.832),
    "BPAL12": (34.358, 2.209, 2.201, 2.176),
    "ENG": (34.437, 3.514, 3.130, 3.168),
    "MPA1": (34.495, 3.446, 3.572, 2.887),
    "MS1": (34.858, 3.224, 3.033, 1.325),
    "MS2": (34.605, 2.447, 2.184, 1.855),
    "MS1b": (34.855, 3.456, 3.011, 1.425),
    "PS": (34.671, 2.216, 1.640, 2.365),
    "GS1": (34.504, 2.350, 1.267, 2.421),
    "GS2": (34.642, 2.519, 1.571, 2.314),
    "BGN1H1": (34.623, 3.258, 1.472, 2.464),
    "GNH3": (34.648, 2.664, 2.194, 2.304),
    "H1": (34.564, 2.595, 1.845, 1.897),
    "H2": (34.617, 2.775, 1.855, 1.858),
    "H3": (34.646, 2.787, 1.951, 1.901),
    "H4": (34.669, 2.909, 2.246, 2.144),
    "H5": (34.609, 2.793, 1.974, 1.915),
    "H6": (34.593, 2.637, 2.121, 2.064),
    "H7": (34.559, 2.621, 2.048, 2.006),
    "PCL2": (34.507, 2.554, 1.880, 1.977),
    "ALF1": (34.055, 2.013, 3.389, 2.033),
    "ALF2": (34.616, 4.070, 2.411, 1.890),
    "ALF3": (34.283, 2.883, 2.653, 1.952),
    "ALF4": (34.314, 3.009, 3.438, 1.803),
}


def _check_max_density(max_density: float, lower_bound: float = 0.0) -> None:
    require(
        np.ndim(max_density) == 0 and lower_bound < max_density < np.inf,
        f"`max_density` must be one finite number above {lower_bound:.3g} fm^-3, "
        f"not {max_density}.",
    )


def _compute_first_pressure(
    gammas: np.ndarray, tops: np.ndarray, pressure: np.ndarray, density: np.ndarray
) -> np.ndarray:
    """The pressure at the top of the first polytrope, from `pressure` at `density`."""
    log_tops = np.log(tops)
    # The last polytrope is unbounded here, since `density` may exceed `max_density`.
    upper_bounds = np.concatenate([log_tops[..., :-1], np.full_like(tops[..., :1], np.inf)], -1)
    clipped = np.minimum(np.log(density)[..., None], upper_bounds)
    spans = np.concatenate([clipped[..., :1] - log_tops[..., :1], np.diff(clipped)], axis=-1)
    return pressure * np.exp(-(gammas * spans).sum(axis=-1))


@np.errstate(all="ignore")
def piecewise_polytrope(
    gammas: ArrayLike,
    breaks: ArrayLike = (),
    *,
    pressure: ArrayLike,
    density: ArrayLike,
    max_density: float = MAX_DENSITY,
) -> EquationOfState:
    """Any number of polytropes from vacuum upward, continuous in P and eps.

    `gammas` has one entry more than `breaks` (fm^-3, ascending). The EoS passes through `pressure`
    (MeV/fm^3) at `density` (fm^-3). A leading axis on any of the four makes a batch.

    An invalid value raises InputError, unless it belongs to one member of a batch: then that
    member's `is_valid` is False.
    """
    gammas = np.atleast_1d(convert_to_array("gammas", gammas))
    breaks = np.atleast_1d(convert_to_array("breaks", breaks))
    pressure, density = convert_to_array("pressure", pressure), convert_to_array("density", density)
    count = gammas.shape[-1]
    require(
        breaks.shape[-1] == count - 1,
        f"{count} `gammas` need {count - 1} `breaks`, not {breaks.shape[-1]}.",
    )
    _check_max_density(max_density)
    tops = np.concatenate([breaks, np.full((*breaks.shape[:-1], 1), max_density)], axis=-1)

    validator = ParameterValidator(
        gammas.shape[:-1], tops.shape[:-1], pressure.shape, density.shape
    )
    validator.check_positive("gammas", gammas, is_vector=True)
    validator.check_positive("breaks", breaks, is_vector=True)
    validator.check_positive("pressure", pressure)
    validator.check_positive("density", density)
    validator.check(
        (np.diff(tops) > 0).all(axis=-1),
        f"`breaks` must ascend and lie below `max_density` ({max_density:g} fm^-3), not {{}}.",
        breaks,
    )
    validator.check(
        gammas[..., 0] > 1,
        "the first of `gammas` must exceed 1, not {}: softer matter has no surface.",
        gammas[..., 0],
    )
    first_pressure = _compute_first_pressure(gammas, tops, pressure, density)
    validator.check(
        first_pressure > _MIN_FIRST_PRESSURE,
        "the pressure of the first polytrope underflows double precision. Reduce `gammas`, or "
        "raise `pressure`.",
    )
    base = build_surface_polytrope(tops[..., 0], first_pressure, gammas[..., 0])
    core = [
        SegmentSpec(SegmentType.POLYTROPE, tops[..., i], gammas[..., i]) for i in range(1, count)
    ]
    return validator.build_eos(build_spec(base, core), "`gammas`, `pressure` or `max_density`")


@np.errstate(all="ignore")
def four_parameter_polytrope(
    log_p1: ArrayLike,
    gamma1: ArrayLike,
    gamma2: ArrayLike,
    gamma3: ArrayLike,
    *,
    max_density: float = MAX_DENSITY,
) -> EquationOfState:
    """The family of Read et al. (2009) on their SLy crust. Arrays make a batch.

    `log_p1` is log10 of the pressure in dyn/cm^2 at 10^14.7 g/cm^3. The first polytrope must
    intersect the inner crust. Invalid values are treated as in `piecewise_polytrope`.
    """
    arguments = {"log_p1": log_p1, "gamma1": gamma1, "gamma2": gamma2, "gamma3": gamma3}
    parameters = {name: convert_to_array(name, values) for name, values in arguments.items()}
    validator = ParameterValidator(*(values.shape for values in parameters.values()))
    for name, values in parameters.items():
        validator.check_positive(name, values)
    log_p1, gamma1, gamma2, gamma3 = parameters.values()
    first_break, second_break = _READ_BREAKS
    _check_max_density(max_density, second_break)

    crust = build_sly_outer_crust()
    crust_end, crust_pressure = crust[-1, DENSITY], compute_top_pressure(Segment(*crust[-1]))
    crust_at_break = crust_pressure * (first_break / crust_end) ** SLY_INNER_GAMMA
    pressure_ratio = 10.0**log_p1 * DYN_CM2 / crust_at_break
    junction = first_break * pressure_ratio ** (1 / (SLY_INNER_GAMMA - gamma1))
    validator.check(
        (crust_end <= junction) & (junction <= first_break),
        "the polytrope with `log_p1` = {} and `gamma1` = {} never meets the inner crust. p1 is in "
        "dyn/cm^2; published fits have log10 p1 from 33.9 to 34.9 and Gamma1 from 2 to 4.1.",
        log_p1,
        gamma1,
    )
    segments = [
        SegmentSpec(SegmentType.POLYTROPE, junction, SLY_INNER_GAMMA),
        SegmentSpec(SegmentType.POLYTROPE, first_break, gamma1),
        SegmentSpec(SegmentType.POLYTROPE, second_break, gamma2),
        SegmentSpec(SegmentType.POLYTROPE, max_density, gamma3),
    ]
    return validator.build_eos(build_spec(crust, segments), "`gamma2`, `gamma3` or `max_density`")
