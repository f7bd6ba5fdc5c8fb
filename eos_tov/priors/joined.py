"""The priors that join segments above saturation to a crust."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from eos_tov.defaults import SATURATION_PRESSURE
from eos_tov.eos.crust import (
    CRUSTS,
    SATURATION_RANGE,
    build_crust_table,
    build_joined_crust,
    normalize_crust_name,
)
from eos_tov.eos.spec import PiecewiseEosSpec, SegmentSpec, build_spec
from eos_tov.errors import require
from eos_tov.priors.base import BuiltinPrior, Parameters
from eos_tov.priors.variates import Variates
from eos_tov.units import REST_MASS_G_CM3, SATURATION_DENSITY

_PRESSURE_LIMITS = (0.5, 30.0)  # MeV/fm^3 at saturation


@dataclass(frozen=True, kw_only=True)
class JoinedCrustPrior(BuiltinPrior):
    """The crust is a named one, or SLy with a polytrope to a drawn pressure at saturation."""

    saturation_pressure: tuple[float, float] = SATURATION_PRESSURE
    saturation_density: float = SATURATION_DENSITY
    crust: str | None = None  # a named crust up to saturation, in place of a drawn pressure there

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = SATURATION_RANGE
        require(
            low <= self.saturation_density <= high,
            f"`saturation_density` must lie from {low} to {high} fm^-3, not "
            f"{self.saturation_density:g}. (2e14 g/cm^3 is {2e14 * REST_MASS_G_CM3:.4f} fm^-3.)",
        )
        bounds, (low, high) = (
            tuple(map(float, np.ravel(self.saturation_pressure))),
            _PRESSURE_LIMITS,
        )
        require(
            len(bounds) == 2 and low <= bounds[0] < bounds[1] <= high,
            f"`saturation_pressure` must be two rising values within {low:g} to {high:g} "
            f"MeV/fm^3, not {bounds}.",
        )
        require(
            bounds == type(self).saturation_pressure or self.draws_saturation_pressure,
            "a named crust fixes the pressure at saturation. Leave out `saturation_pressure`.",
        )
        object.__setattr__(self, "saturation_pressure", bounds)
        object.__setattr__(self, "saturation_density", float(self.saturation_density))
        object.__setattr__(self, "crust", self.crust and normalize_crust_name(self.crust))

    @abstractmethod
    def draw_core_parameters(self, variates: Variates) -> Parameters:
        """They include either `saturation_pressure` or the index of a `crust`."""

    @abstractmethod
    def build_core_segments(self, parameters: Parameters) -> list[SegmentSpec]: ...

    @property
    def draws_saturation_pressure(self) -> bool:
        return self.crust is None

    def get_options(self) -> dict[str, Any]:
        options = super().get_options()
        return (
            options if self.draws_saturation_pressure else options | {"saturation_pressure": None}
        )

    def draw_parameters(self, variates: Variates) -> Parameters:
        parameters = self.draw_core_parameters(variates)
        if self.crust is not None:
            count = len(next(iter(parameters.values())))
            parameters.pop("saturation_pressure", None)
            parameters["crust"] = np.full(count, list(CRUSTS).index(self.crust))
        return parameters

    def build_spec(self, parameters: Parameters) -> PiecewiseEosSpec:
        core, density = self.build_core_segments(parameters), self.saturation_density
        if "crust" in parameters:
            crusts = np.array([build_crust_table(fit, density) for fit in CRUSTS.values()])
            return build_spec(crusts[parameters["crust"]], core)
        base, junction = build_joined_crust(parameters["saturation_pressure"], density)
        return build_spec(base, junction + core)
