"""The prior `phase-transition`: `smooth`, a first-order transition, and a constant sound speed."""

from dataclasses import dataclass

import numpy as np

from eos_tov.eos.hybrid import MAX_ENERGY_JUMP, build_transition_segments
from eos_tov.eos.segments import Segment, compute_energy_and_pressure
from eos_tov.eos.spec import SegmentSpec
from eos_tov.errors import require
from eos_tov.priors.base import Parameters
from eos_tov.priors.joined import JoinedCrustPrior
from eos_tov.priors.ranges import Range, define_uniform, draw_uniform_parameters
from eos_tov.priors.smooth import RELATIVE_GRID, build_smooth_segments, compute_smooth_parameters
from eos_tov.priors.variates import Variates
from eos_tov.solver.polyline import POINT_LOG_ETA
from eos_tov.solver.sequences import StellarSequences

_LOG_ETA_MARGIN = 1e-3  # the resolution of a branch's end at a jump


@dataclass(frozen=True, kw_only=True)
class PhaseTransitionPrior(JoinedCrustPrior):
    name = "phase-transition"

    transition_density: Range = define_uniform((0.18, 0.96), (0.11, 1.92), "fm^-3")
    energy_jump: Range = define_uniform((0.1, 1.5), (0, MAX_ENERGY_JUMP))  # over eps below it
    core_sound_speed_squared: Range = define_uniform((0.3, 1.0), (0.1, 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        (low, high), grid = self.transition_density, self.saturation_density * RELATIVE_GRID
        require(
            grid[0] <= low and high <= grid[-1],
            f"the prior's option transition_density must lie from saturation, {grid[0]:g} fm^-3, "
            f"to {grid[-1]:g} fm^-3, not {self.transition_density}.",
        )

    def draw_core_parameters(self, variates: Variates) -> Parameters:
        transition = draw_uniform_parameters(self, variates)
        # Intervals above the highest transition would only add dimensions for the sampler.
        grid = self.saturation_density * RELATIVE_GRID
        latent = variates.draw_normal(1 + int(np.searchsorted(grid, self.transition_density[1])))
        return transition | compute_smooth_parameters(latent, self.saturation_pressure)

    def build_core_segments(self, parameters: Parameters) -> list[SegmentSpec]:
        density = parameters["transition_density"]
        hadronic = [
            segment._replace(top=np.minimum(segment.top, density))
            for segment in build_smooth_segments(parameters, self.saturation_density)
        ]
        return hadronic + build_transition_segments(
            density, parameters["energy_jump"], parameters["core_sound_speed_squared"]
        )

    def compute_indicators(self, sequences: StellarSequences) -> Parameters:
        """Of the stable stars from `min_mass` up."""
        points, offsets, _, last, weight = sequences.polylines
        owner = np.repeat(np.arange(len(sequences)), np.diff(offsets))
        below, jump, _ = (Segment(*x.T) for x in sequences.eos.tables[owner, -3:].swapaxes(0, 1))
        energy, pressure = compute_energy_and_pressure(below, below.eta, below.density)
        # By Seidov's condition a branch continues past the jump, however little mass it gains.
        continues = (jump.density / below.density - 1) * (energy + pressure) < (
            0.5 * energy + 1.5 * pressure
        )
        height = points[POINT_LOG_ETA, last] - np.log(jump.eta)
        spans = {
            "has_hybrid_stars": height > np.where(continues, -_LOG_ETA_MARGIN, _LOG_ETA_MARGIN),
            "has_twin_stars": weight < 1,
        }
        return {k: np.bincount(owner[x], minlength=len(sequences)) > 0 for k, x in spans.items()}
