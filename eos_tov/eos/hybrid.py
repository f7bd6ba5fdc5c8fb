"""A first-order transition to a constant sound speed (Alford, Han & Prakash 2013, PRD 88, 083013).

Above the transition's P_t and eps_t, eps = eps_t (1 + energy_jump) + (P - P_t) / cs^2.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.compiled import kernel
from eos_tov.eos.model import EquationOfState, check_valid_eos
from eos_tov.eos.quark import compute_top_density
from eos_tov.eos.segments import DENSITY, ETA, compute_eta, find_row, read_segment, write_segment
from eos_tov.eos.spec import SegmentSpec, SegmentType, build_spec
from eos_tov.eos.validation import validate_finite

MAX_ENERGY_JUMP = 10.0


def build_transition_segments(
    transition_density: np.ndarray, energy_jump: np.ndarray, sound_speed_squared: np.ndarray
) -> list[SegmentSpec]:
    """They continue matter that ends at `transition_density`."""
    top = compute_top_density(transition_density * (1 + energy_jump), sound_speed_squared)
    return [
        SegmentSpec(SegmentType.ENERGY_JUMP, transition_density, energy_jump),
        SegmentSpec(SegmentType.SOUND_SPEED, top, sound_speed_squared),
    ]


@kernel
def _truncate_tables(tables: np.ndarray, density: np.ndarray) -> None:
    """End each table at a density. The segments above it get zero width."""
    for eos, table in enumerate(tables):
        last = find_row(table, density[eos])
        table[last, ETA] = compute_eta(read_segment(table, last), density[eos])
        table[last, DENSITY] = density[eos]
        for row in range(last + 1, len(table)):
            write_segment(table, row, read_segment(table, last))


@np.errstate(all="ignore")
def build_hybrid_eos(
    hadronic: EquationOfState,
    transition_density: ArrayLike,
    energy_jump: ArrayLike,
    core_sound_speed_squared: ArrayLike = 1.0,
) -> EquationOfState:
    """`hadronic` up to `transition_density` (fm^-3), a jump, and then a constant cs^2/c^2.

    `energy_jump` is the jump of the energy density over its value below the transition. A batch of
    EoSs, or arrays, make a batch. Invalid values are treated as in `piecewise_polytrope`.
    """
    validator, parameters = validate_finite(
        {
            "transition_density": transition_density,
            "energy_jump": energy_jump,
            "core_sound_speed_squared": core_sound_speed_squared,
        },
        batch_shape=check_valid_eos(hadronic).segments.shape[:-2],
    )
    density, jump, cs2 = parameters.values()
    validator.check(
        (hadronic.surface_density < density) & (density <= hadronic.max_density),
        "`transition_density` must lie above the surface of `hadronic` and up to its end at {} "
        "fm^-3, not {}.",
        hadronic.max_density,
        density,
    )
    validator.check_range("energy_jump", jump, (0, MAX_ENERGY_JUMP))
    validator.check_positive("core_sound_speed_squared", cs2)
    validator.check_range("core_sound_speed_squared", cs2, (0, 1))
    density = validator.broadcast(density)
    tables = np.broadcast_to(hadronic.tables, (len(density), *hadronic.tables.shape[1:])).copy()
    _truncate_tables(tables, density)
    spec = build_spec(tables, build_transition_segments(density, jump, cs2))
    return replace(validator.build_eos(spec, "`transition_density`"), rounding=hadronic.rounding)
