"""The prior `polytrope`: five causal polytropes above saturation, and then cs = c."""

from dataclasses import dataclass

import numpy as np

from eos_tov.defaults import GRID_TOP
from eos_tov.eos.spec import SegmentSpec, SegmentType
from eos_tov.priors.base import Parameters
from eos_tov.priors.joined import JoinedCrustPrior
from eos_tov.priors.variates import Variates, map_to_log_uniform

# The tops of the five segments of Soma et al. (2022), in saturation densities.
SEGMENT_TOPS = np.array([1.4, 2.2, 3.3, 4.9, 7.4])


def build_five_polytropes(
    kind: SegmentType, parameters: Parameters, saturation_density: float
) -> list[SegmentSpec]:
    tops = saturation_density * parameters.get("segment_top", SEGMENT_TOPS)
    pairs = zip(tops.T, parameters["gamma_fraction"].T, strict=True)
    return [SegmentSpec(kind, top, fraction) for top, fraction in pairs]


def build_polytrope_segments(
    parameters: Parameters, saturation_density: float
) -> list[SegmentSpec]:
    top = saturation_density * GRID_TOP
    return [
        *build_five_polytropes(SegmentType.CAUSAL_POLYTROPE, parameters, saturation_density),
        SegmentSpec(SegmentType.CONTINUE_TO_LIGHT_SPEED, top, 0.0),
        SegmentSpec(SegmentType.SOUND_SPEED, top, 1.0),
    ]


@dataclass(frozen=True, kw_only=True)
class PolytropePrior(JoinedCrustPrior):
    name = "polytrope"
    mass_cut = 1.9

    def draw_core_parameters(self, variates: Variates) -> Parameters:
        fraction = variates.draw_uniform(1)[:, 0]
        return {
            "saturation_pressure": map_to_log_uniform(fraction, self.saturation_pressure),
            "gamma_fraction": variates.draw_uniform(len(SEGMENT_TOPS)),
        }

    def build_core_segments(self, parameters: Parameters) -> list[SegmentSpec]:
        return build_polytrope_segments(parameters, self.saturation_density)
