"""Self-bound matter with no crust: P = cs^2 (eps - 4 B). The MIT bag model has cs^2 = 1/3."""

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.defaults import GRID_TOP
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import DENSITY, FIELDS, SURFACE_POTENTIAL
from eos_tov.eos.spec import PiecewiseEosSpec, SegmentSpec, SegmentType, build_spec
from eos_tov.eos.validation import validate_finite
from eos_tov.units import SATURATION_DENSITY

IRON_ENERGY_PER_BARYON = 930.4  # MeV; self-bound matter lies below it


def compute_top_density(bottom_density: np.ndarray, sound_speed_squared: np.ndarray) -> np.ndarray:
    """Where a phase of constant sound speed ends: past the heaviest star and the reporting grid."""
    # The heaviest star's center is about 1 + 1/cs^2 times as dense as matter at zero pressure.
    compression = 2 + 2 / sound_speed_squared
    return np.maximum(compression * bottom_density, GRID_TOP * SATURATION_DENSITY)


def build_quark_spec(
    bag_constant: np.ndarray, sound_speed_squared: np.ndarray, energy_per_baryon: np.ndarray
) -> PiecewiseEosSpec:
    """From (n_eos,) arrays. The base is a density jump from vacuum."""
    bases, density = np.zeros((len(bag_constant), 1, FIELDS)), 4 * bag_constant / energy_per_baryon
    bases[:, 0, DENSITY], bases[:, 0, SURFACE_POTENTIAL] = density, energy_per_baryon
    top = compute_top_density(density, sound_speed_squared)
    return build_spec(bases, [SegmentSpec(SegmentType.SOUND_SPEED, top, sound_speed_squared)])


@np.errstate(all="ignore")
def build_quark_eos(
    bag_constant: ArrayLike,
    sound_speed_squared: ArrayLike = 1 / 3,
    energy_per_baryon: ArrayLike = 900.0,
) -> EquationOfState:
    """P = cs^2 (eps - 4 B), with B in MeV/fm^3. Arrays make a batch.

    `energy_per_baryon` (MeV, at zero pressure) scales the baryon density, and changes no mass or
    radius. Invalid values are treated as in `piecewise_polytrope`.
    """
    validator, parameters = validate_finite(
        {
            "bag_constant": bag_constant,
            "sound_speed_squared": sound_speed_squared,
            "energy_per_baryon": energy_per_baryon,
        }
    )
    for name, values in parameters.items():
        validator.check_positive(name, values)
    validator.check_range("sound_speed_squared", parameters["sound_speed_squared"], (0, 1))
    validator.check_range(
        "energy_per_baryon", parameters["energy_per_baryon"], (0, IRON_ENERGY_PER_BARYON)
    )
    spec = build_quark_spec(*map(validator.broadcast, parameters.values()))
    return validator.build_eos(spec, "`bag_constant`")
