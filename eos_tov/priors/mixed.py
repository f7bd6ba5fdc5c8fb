"""The prior `mixed`: `smooth` or `polytrope` with equal probability, each widened."""

from dataclasses import dataclass

import numpy as np

from eos_tov.eos.spec import SegmentSpec
from eos_tov.priors.base import Parameters
from eos_tov.priors.joined import JoinedCrustPrior
from eos_tov.priors.polytrope import SEGMENT_TOPS, build_polytrope_segments
from eos_tov.priors.smooth import LATENT_SIZE, build_smooth_segments, compute_smooth_parameters
from eos_tov.priors.variates import Variates

_AMPLITUDE = (0.6, 1.4)  # the factor on the Gaussian process
_MAX_TOP_SHIFT = 0.08  # in ln n


@dataclass(frozen=True, kw_only=True)
class MixedPrior(JoinedCrustPrior):
    name = "mixed"
    saturation_pressure: tuple[float, float] = (1.2, 10.0)

    def draw_core_parameters(self, variates: Variates) -> Parameters:
        latent, (low, high) = variates.draw_normal(LATENT_SIZE), _AMPLITUDE
        amplitude = low + (high - low) * variates.draw_uniform(1)
        shift = _MAX_TOP_SHIFT * variates.draw_uniform(1)
        shift = shift * (2 * variates.draw_uniform(len(SEGMENT_TOPS)) - 1)
        return {
            "is_polytrope": variates.draw_uniform(1)[:, 0] < 0.5,
            **compute_smooth_parameters(latent, self.saturation_pressure, amplitude),
            "gamma_fraction": variates.draw_uniform(len(SEGMENT_TOPS)),
            "segment_top": SEGMENT_TOPS * np.exp(shift),
        }

    def build_core_segments(self, parameters: Parameters) -> list[SegmentSpec]:
        smooth = build_smooth_segments(parameters, self.saturation_density)
        polytropes = build_polytrope_segments(parameters, self.saturation_density)
        # Repeats of the last segment have no width.
        polytropes += polytropes[-1:] * (len(smooth) - len(polytropes))
        return [
            SegmentSpec(*(np.where(parameters["is_polytrope"], *x) for x in zip(a, b, strict=True)))
            for a, b in zip(polytropes, smooth, strict=True)
        ]
