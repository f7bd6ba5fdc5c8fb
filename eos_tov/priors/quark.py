"""The prior `quark`: self-bound matter of constant sound speed, with no crust."""

from dataclasses import dataclass

from eos_tov.eos.quark import IRON_ENERGY_PER_BARYON, build_quark_spec
from eos_tov.eos.spec import PiecewiseEosSpec
from eos_tov.priors.base import BuiltinPrior, Parameters
from eos_tov.priors.ranges import Range, define_uniform, draw_uniform_parameters
from eos_tov.priors.variates import Variates


@dataclass(frozen=True, kw_only=True)
class QuarkPrior(BuiltinPrior):
    name = "quark"
    is_nucleonic = False

    bag_constant: Range = define_uniform((40.0, 150.0), (10, 500), "MeV/fm^3")
    sound_speed_squared: Range = define_uniform((0.25, 1.0), (0.1, 1))
    energy_per_baryon: Range = define_uniform((830.0, 930.0), (500, IRON_ENERGY_PER_BARYON), "MeV")

    def draw_parameters(self, variates: Variates) -> Parameters:
        return draw_uniform_parameters(self, variates)

    def build_spec(self, parameters: Parameters) -> PiecewiseEosSpec:
        return build_quark_spec(**parameters)
