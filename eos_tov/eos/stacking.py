"""A batch from separate EoSs."""

from collections.abc import Sequence

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import FIELDS
from eos_tov.errors import require


def stack_eos(members: Sequence[EquationOfState | None]) -> EquationOfState:
    """None makes an invalid member. A short table repeats its last row, which adds no width."""
    present = [eos for eos in members if eos is not None]
    require(
        all(isinstance(eos, EquationOfState) and not eos.is_batch for eos in present),
        "each member of a list of EoSs must be one EoS, or None for an invalid one.",
    )
    row_count = max((len(eos.segments) for eos in present), default=1)
    segments = np.full((len(members), row_count, FIELDS), np.nan)
    for table, eos in zip(segments, members, strict=True):
        if eos is not None:
            table[:], table[: len(eos.segments)] = eos.segments[-1], eos.segments
    return EquationOfState(
        segments,
        rounding=max((eos.rounding for eos in present), default=0.0),
        max_sound_speed=min((eos.max_sound_speed for eos in present), default=1.0),
    )
