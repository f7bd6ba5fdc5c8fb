"""All that a result holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.methods.base import FitSettings, MemberStatus
from eos_tov.observations.model import Observations
from eos_tov.results.ensemble import Ensemble
from eos_tov.results.leave_one_out import LeaveOneOut
from eos_tov.sampling.samples import SamplerDiagnostics


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ResultData:
    settings: FitSettings
    observations: Observations
    emulator: dict[str, Any]  # the record of the emulator that was used, as in its file
    density: np.ndarray  # the grids on which the members are tabulated
    mass: np.ndarray
    all_members: Ensemble
    diagnostics: SamplerDiagnostics | None  # None where the sampler did not run
    eos_rounding: float = 0.0
    # Whether `members.source_mass` and its kin are posterior draws. Otherwise they describe each
    # member's star nearest to the measurement, as in formats 1 to 3, and scatter too little.
    has_source_draws: bool = False
    leave_one_out: LeaveOneOut | None = None

    @cached_property
    def members(self) -> Ensemble:
        """The samples; of the paper's method, those that converged."""
        is_kept = self.all_members.status == MemberStatus.CONVERGED
        return self.all_members if is_kept.all() else self.all_members.select(is_kept)

    @property
    def eos(self) -> EquationOfState:
        """`members` as a batch, to solve for anything else."""
        limit = self.settings.prior_options.get("max_sound_speed", 1.0)
        return EquationOfState(
            self.members.segments, rounding=self.eos_rounding, max_sound_speed=limit
        )

    @property
    def effective_sample_size(self) -> float:
        """The sampler's; without one, the members are independent."""
        sampled = self.diagnostics.effective_sample_size if self.diagnostics else None
        return sampled or len(self.members) or 1

    @cached_property
    def quantity_cache(self) -> dict[str, np.ndarray]:
        """The values of `members` by `Quantity.name`: the stored ones, and those derived since."""
        return dict(self.members.quantities)
