"""The prior `spectral`: uniform coefficients, cut by bounds on Gamma, causality and Mmax."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.eos.spec import PiecewiseEosSpec
from eos_tov.eos.spectral import MAX_LOG_PRESSURE, build_spectral_spec, compute_gamma_extrema
from eos_tov.errors import require
from eos_tov.priors.base import BuiltinPrior, Parameters
from eos_tov.priors.ranges import Range, define_option, define_uniform
from eos_tov.priors.variates import Variates
from eos_tov.solver.sequences import solve_sequences
from eos_tov.solver.stars import solve_stars

_NAMES = ("g0", "g1", "g2", "g3")
# The extrema of the Chebyshev cubic. Bounds on a cubic there nearly bound it everywhere.
_NODES = MAX_LOG_PRESSURE * np.array([0.0, 0.25, 0.75, 1.0])
_ROUNDING = 1e-12
# Stars up to the speed limit, which may lie far past the maximum mass, and one just above it.
_PROBE_COUNT, _PROBE_BOTTOM, _PROBE_OFFSET = 12, 0.2, 1.01  # the bottom is in fm^-3
_COARSE_GRID = np.geomspace(0.1, 10.0, 32)  # fm^-3
_COARSE_MARGIN = 0.03  # relative: several times the error of the grid's maximum mass


def _stack_coefficients(parameters: Parameters) -> np.ndarray:
    return np.column_stack([parameters[name] for name in _NAMES])


def _exceeds_speed_limit(eos: EquationOfState) -> np.ndarray:
    """Whether the mass is still rising to its maximum where cs reaches `eos.max_sound_speed`."""
    limit = eos.find_sound_speed_limit(eos.max_sound_speed)
    exceeds, tested = np.zeros(len(eos), bool), np.flatnonzero(np.isfinite(limit))
    if len(tested):
        top = limit[tested]
        bottom = np.minimum(_PROBE_BOTTOM, top / 2)
        density = np.geomspace(bottom, top / _PROBE_OFFSET, _PROBE_COUNT, axis=1)
        density = np.c_[density, np.minimum(top * _PROBE_OFFSET, eos.max_density[tested])]
        mass = solve_stars(eos[tested], density).mass
        # A star that cannot be solved lies deep in the unstable spiral, and compares as False.
        exceeds[tested] = mass[:, -1] >= np.fmax.reduce(mass[:, :-1], axis=1)
    return exceeds


def _reaches_mass(eos: EquationOfState, mass: float) -> np.ndarray:
    """A coarse grid of stars decides most members, for much less than their sequences cost."""
    limit = eos.find_sound_speed_limit(eos.max_sound_speed)
    density = np.minimum(_COARSE_GRID, np.minimum(limit, eos.max_density)[:, None])
    max_mass = np.fmax.reduce(solve_stars(eos, density).mass, axis=1)
    if (is_close := abs(max_mass / mass - 1) < _COARSE_MARGIN).any():
        max_mass[is_close] = solve_sequences(eos[is_close]).max_mass
    return max_mass >= mass


@dataclass(frozen=True, kw_only=True)
class SpectralPrior(BuiltinPrior):
    name = "spectral"
    has_cuts = True

    g0: Range = define_uniform((0.2, 2.0), (-2, 3))
    g1: Range = define_uniform((-1.6, 1.7), (-5, 5))
    g2: Range = define_uniform((-0.6, 0.6), (-2, 2))
    g3: Range = define_uniform((-0.02, 0.02), (-0.2, 0.2))
    gamma: Range = define_option((0.6, 4.5), (0.2, 10))  # bounds, over the whole range of x
    max_sound_speed: float = define_option(1.0, (1, 1.5), "c")  # within the heaviest star
    min_max_mass: float = define_option(0.0, (0, 3), "Msun")

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = np.log(self.gamma)
        require(
            low < high and low <= self.g0[1] and self.g0[0] <= high,
            f"the prior's option gamma, {self.gamma}, must have a width, and overlap exp(g0) for "
            f"g0 in {self.g0}.",
        )

    @cached_property
    def _enclosure(self) -> tuple[np.ndarray, np.ndarray]:
        """The origin and the edge vectors of a small parallelepiped around the prior's support.

        Each coefficient, and ln Gamma at each node, is a bounded linear form of the coefficients.
        Any four enclose the support, and uniform values of them give uniform coefficients. The
        box of the coefficients alone would be 99.95% invalid.
        """
        forms = np.vstack([np.eye(4), np.vander(_NODES[1:], 4, increasing=True)])
        bounds = np.array([self.g0, self.g1, self.g2, self.g3, *[np.log(self.gamma)] * 3])
        bounds[0] = np.clip(bounds[0], *np.log(self.gamma))
        widths = bounds[:, 1] - bounds[:, 0]

        def compute_volume(rows: list[int]) -> float:
            determinant = abs(np.linalg.det(forms[rows]))
            return np.prod(widths[rows] + _ROUNDING) / determinant if determinant > 1e-6 else np.inf

        rows = min(map(list, combinations(range(len(forms)), 4)), key=compute_volume)
        inverse = np.linalg.inv(forms[rows])
        return inverse @ bounds[rows, 0], (inverse * widths[rows]).T[widths[rows] > 0]

    def draw_parameters(self, variates: Variates) -> Parameters:
        origin, edges = self._enclosure
        coefficients = origin + np.einsum("ni,ij->nj", variates.draw_uniform(len(edges)), edges)
        return dict(zip(_NAMES, coefficients.T, strict=True))

    def build_spec(self, parameters: Parameters) -> PiecewiseEosSpec:
        return build_spectral_spec(_stack_coefficients(parameters))

    def _is_within_bounds(self, coefficients: np.ndarray) -> np.ndarray:
        low, high = np.transpose([self.g0, self.g1, self.g2, self.g3])
        is_in_box = (low - _ROUNDING <= coefficients) & (coefficients <= high + _ROUNDING)
        least, greatest = compute_gamma_extrema(coefficients)
        return is_in_box.all(axis=1) & (self.gamma[0] <= least) & (greatest <= self.gamma[1])

    @np.errstate(all="ignore")
    def build_members(self, parameters: Parameters) -> EquationOfState:
        eos = replace(super().build_members(parameters), max_sound_speed=self.max_sound_speed)
        eos.segments[~self._is_within_bounds(_stack_coefficients(parameters))] = np.nan
        eos.segments[_exceeds_speed_limit(eos)] = np.nan
        if self.min_max_mass and len(valid := np.flatnonzero(eos.is_valid)):
            eos.segments[valid[~_reaches_mass(eos[valid], self.min_max_mass)]] = np.nan
        return eos
