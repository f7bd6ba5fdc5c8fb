"""Equations of state given by their sound speed on a grid of densities."""

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.eos.crust import CRUST_TOP, build_joined_crust, get_crust_top_pressure
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.spec import SegmentSpec, SegmentType, build_spec
from eos_tov.eos.validation import ParameterValidator, convert_to_array
from eos_tov.errors import require


def build_sound_speed_segments(
    density: np.ndarray, sound_speed_squared: np.ndarray
) -> list[SegmentSpec]:
    return [
        SegmentSpec(SegmentType.SOUND_SPEED, top, sound_speed_squared[..., i])
        for i, top in enumerate(density[1:])
    ]


@np.errstate(all="ignore")
def sound_speed_eos(
    density: ArrayLike, sound_speed_squared: ArrayLike, *, pressure: ArrayLike
) -> EquationOfState:
    """A constant cs^2/c^2 between each two grid densities (fm^-3); zero makes a density jump.

    Below the grid lies the SLy crust, joined by one polytrope to `pressure` (MeV/fm^3) at the
    first grid density. A leading axis on the sound speeds or the pressure makes a batch.
    Invalid values are treated as in `piecewise_polytrope`.
    """
    grid, pressure = convert_to_array("density", density), convert_to_array("pressure", pressure)
    cs2 = np.atleast_1d(convert_to_array("sound_speed_squared", sound_speed_squared))
    require(
        grid.ndim == 1 and len(grid) > 1 and (np.diff([CRUST_TOP, *grid, np.inf]) > 0).all(),
        f"`density` must hold two or more finite, ascending values above the crust's {CRUST_TOP} "
        "fm^-3.",
    )
    require(
        cs2.shape[-1] == len(grid) - 1,
        f"{len(grid)} densities need {len(grid) - 1} values of `sound_speed_squared`, one per "
        f"interval, not {cs2.shape[-1]}.",
    )
    validator = ParameterValidator(cs2.shape[:-1], pressure.shape)
    validator.check(
        ((cs2 >= 0) & (cs2 <= 1)).all(axis=-1),
        "`sound_speed_squared` must lie from 0 to 1, not {}.",
        cs2,
    )
    validator.check_positive("pressure", pressure)
    crust_pressure = get_crust_top_pressure()
    validator.check(
        pressure > crust_pressure,
        f"`pressure` must exceed the crust's {crust_pressure:.3f} MeV/fm^3, not {{}}.",
        pressure,
    )
    crust, junction = build_joined_crust(pressure, grid[0])
    spec = build_spec(crust, junction + build_sound_speed_segments(grid, cs2))
    return validator.build_eos(spec, "`pressure` or `density`")
