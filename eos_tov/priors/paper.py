"""The prior `paper`, of Soma et al. (2022): five polytropes on one of three crusts."""

from dataclasses import dataclass

from eos_tov.eos.crust import CRUSTS
from eos_tov.eos.spec import SegmentSpec, SegmentType
from eos_tov.priors.base import Parameters
from eos_tov.priors.joined import JoinedCrustPrior
from eos_tov.priors.polytrope import SEGMENT_TOPS, build_five_polytropes
from eos_tov.priors.variates import Variates
from eos_tov.units import REST_MASS_G_CM3


@dataclass(frozen=True, kw_only=True)
class PaperPrior(JoinedCrustPrior):
    name = "paper"
    mass_cut = 1.9
    grid_top = SEGMENT_TOPS[-1]
    saturation_density: float = 2e14 * REST_MASS_G_CM3

    @property
    def draws_saturation_pressure(self) -> bool:
        return False

    def draw_core_parameters(self, variates: Variates) -> Parameters:
        return {
            "gamma_fraction": variates.draw_uniform(len(SEGMENT_TOPS)),
            "crust": variates.draw_index(len(CRUSTS)),
        }

    def build_core_segments(self, parameters: Parameters) -> list[SegmentSpec]:
        kind = SegmentType.PAPER_POLYTROPE
        return build_five_polytropes(kind, parameters, self.saturation_density)
