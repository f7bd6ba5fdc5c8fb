"""The prior `metamodel`: uniform nuclear empirical parameters, and a sound-speed extension."""

from dataclasses import dataclass

import numpy as np

from eos_tov.eos.metamodel import BREAK_LIMITS, TOP_DENSITY, build_metamodel_spec
from eos_tov.eos.nuclear_matter import compute_symmetry_energy
from eos_tov.eos.spec import PiecewiseEosSpec
from eos_tov.priors.base import BuiltinPrior, Parameters
from eos_tov.priors.ranges import Range, define_option, define_uniform, draw_uniform_parameters
from eos_tov.priors.variates import Variates, map_to_order_statistics


@dataclass(frozen=True, kw_only=True)
class MetamodelPrior(BuiltinPrior):
    """The default ranges are those of Wouters et al. (2025), arXiv:2504.15893."""

    name = "metamodel"
    has_cuts = True

    e_sat: Range = define_uniform((-16.0, -16.0), (-20, -12), "MeV")
    k_sat: Range = define_uniform((150.0, 300.0), (50, 600), "MeV")
    q_sat: Range = define_uniform((-500.0, 1100.0), (-5000, 5000), "MeV")
    z_sat: Range = define_uniform((-2500.0, 1500.0), (-20_000, 20_000), "MeV")
    e_sym: Range = define_uniform((28.0, 45.0), (15, 60), "MeV")
    l_sym: Range = define_uniform((10.0, 200.0), (-50, 300), "MeV")
    k_sym: Range = define_uniform((-300.0, 100.0), (-2000, 2000), "MeV")
    q_sym: Range = define_uniform((-800.0, 800.0), (-5000, 5000), "MeV")
    z_sym: Range = define_uniform((-2500.0, 1500.0), (-20_000, 20_000), "MeV")
    break_density: Range = define_uniform((0.16, 0.32), BREAK_LIMITS, "fm^-3")
    node_count: int = define_option(8, (0, 40))
    node_sound_speed_squared: Range = define_option((0.0, 1.0), (0, 1))

    def draw_parameters(self, variates: Variates) -> Parameters:
        parameters = draw_uniform_parameters(self, variates)
        start, (low, high) = parameters["break_density"][:, None], self.node_sound_speed_squared
        position = map_to_order_statistics(variates.draw_uniform(self.node_count))
        fraction = variates.draw_uniform(self.node_count + 1)
        return parameters | {
            "node_density": start + (TOP_DENSITY - start) * position,
            "node_sound_speed_squared": low + (high - low) * fraction,
        }

    def build_spec(self, parameters: Parameters) -> PiecewiseEosSpec:
        return build_metamodel_spec(parameters).spec

    def compute_symmetry_energy(self, parameters: Parameters) -> tuple[np.ndarray, np.ndarray]:
        """J and L in MeV at saturation, of half the second derivative in the asymmetry."""
        return compute_symmetry_energy(parameters["e_sym"], parameters["l_sym"])
