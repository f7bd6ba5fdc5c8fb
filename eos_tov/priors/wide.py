"""The prior `wide`, on which the shipped emulator is trained: `mixed` with a drawn crust."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from eos_tov.eos.crust import SLY_INNER_GAMMA, build_sly_outer_crust
from eos_tov.eos.segments import Segment, compute_top_pressure
from eos_tov.eos.spec import PiecewiseEosSpec, SegmentSpec, SegmentType, build_spec
from eos_tov.errors import require
from eos_tov.priors.base import Parameters
from eos_tov.priors.mixed import MixedPrior
from eos_tov.priors.polytrope import SEGMENT_TOPS
from eos_tov.priors.variates import Variates, map_to_log_uniform

_CRUST_SCALE = (0.75, 1.25)  # the factor on the pressure of the SLy crust
_CRUST_TOP = (0.05, 0.8)  # over the saturation density
_MAX_BEND = 0.6  # of the joint between the two polytropes above the crust; 1 would make one flat
_FREE_FRACTION, _MAX_FREE_GAMMA = 0.4, 4.2  # of the polytropes that ignore causality


@dataclass(frozen=True, kw_only=True)
class WidePrior(MixedPrior):
    name = "wide"
    saturation_pressure: tuple[float, float] = (1.0, 12.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.crust is None, "the prior wide draws its own crust. Leave out `crust`.")
        require(
            self.saturation_pressure[0] >= 1,
            "the prior wide needs a `saturation_pressure` of at least 1 MeV/fm^3, not "
            f"{self.saturation_pressure[0]:g}.",
        )

    def draw_core_parameters(self, variates: Variates) -> Parameters:
        parameters = super().draw_core_parameters(variates)
        scale, top, position, bend, choice = variates.draw_uniform(5).T
        return parameters | {
            "crust_scale": map_to_log_uniform(scale, _CRUST_SCALE),
            "crust_top": _CRUST_TOP[0] + (_CRUST_TOP[1] - _CRUST_TOP[0]) * top,
            "joint_position": 0.1 + 0.8 * position,
            "joint_bend": _MAX_BEND * (2 * bend - 1),
            "ignores_causality": parameters["is_polytrope"] & (choice < _FREE_FRACTION),
        }

    def build_core_segments(self, parameters: Parameters) -> list[SegmentSpec]:
        segments, is_free = super().build_core_segments(parameters), parameters["ignores_causality"]
        for index, (kind, top, value) in enumerate(segments[: len(SEGMENT_TOPS)]):
            segments[index] = SegmentSpec(
                np.where(is_free, SegmentType.POLYTROPE, kind),
                top,
                np.where(is_free, 1 + (_MAX_FREE_GAMMA - 1) * np.asarray(value), value),
            )
        return segments

    def build_spec(self, parameters: Parameters) -> PiecewiseEosSpec:
        outer: Any = Segment(*build_sly_outer_crust().T)
        scale, density = parameters["crust_scale"][:, None], self.saturation_density
        outer = outer._replace(eta=scale * outer.eta, intercept=scale * outer.intercept)
        top, position = density * parameters["crust_top"], parameters["joint_position"]
        low = (
            np.asarray(compute_top_pressure(outer))[:, -1]
            * (top / outer.density[-1]) ** SLY_INNER_GAMMA
        )
        high = parameters["saturation_pressure"]
        height = position + parameters["joint_bend"] * np.minimum(position, 1 - position)
        joint = top * (density / top) ** position, low * (high / low) ** height
        crust = [
            SegmentSpec(SegmentType.POLYTROPE, top, SLY_INNER_GAMMA),
            SegmentSpec(SegmentType.POLYTROPE_TO_PRESSURE, *joint),
            SegmentSpec(SegmentType.POLYTROPE_TO_PRESSURE, density, high),
        ]
        base = np.stack(np.broadcast_arrays(*outer), axis=-1)
        return build_spec(base, crust + self.build_core_segments(parameters))
