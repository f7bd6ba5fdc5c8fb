"""The settings that determine a dataset's contents."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from eos_tov.defaults import BATCH_RTOL, GRID_POINTS
from eos_tov.errors import require
from eos_tov.priors.base import BuiltinPrior
from eos_tov.priors.draws import check_seed
from eos_tov.priors.joined import JoinedCrustPrior
from eos_tov.priors.registry import configure_prior, get_prior
from eos_tov.solver.device import check_device
from eos_tov.solver.stars import check_rtol
from eos_tov.units import SATURATION_DENSITY


@dataclass(frozen=True)
class DatasetSettings:
    count: int
    prior: str
    seed: int
    crust: str | None
    saturation_density: float
    grid_points: int
    mass_cut: float
    rtol: float
    device: str
    prior_options: dict[str, Any] | None = None  # all others, but for a default saturation_pressure

    def get_prior(self) -> BuiltinPrior:
        options = dict(self.prior_options or {})
        if isinstance(get_prior(self.prior), JoinedCrustPrior):
            options |= {"crust": self.crust, "saturation_density": self.saturation_density}
        return get_prior(self.prior, **options)

    @property
    def density(self) -> np.ndarray:
        return self.saturation_density * np.geomspace(
            1, self.get_prior().grid_top, self.grid_points
        )


def build_dataset_settings(
    count: int,
    *,
    prior: str = "mixed",
    prior_options: Mapping[str, Any] | None = None,
    seed: int = 0,
    crust: str | None = None,
    saturation_density: float | None = None,
    grid_points: int = GRID_POINTS,
    mass_cut: float | None = None,
    rtol: float = BATCH_RTOL,
    device: str = "cpu",
) -> DatasetSettings:
    """Validate the settings. Omitted ones take the prior's defaults."""
    chosen = configure_prior(
        prior, prior_options, crust=crust, saturation_density=saturation_density
    )
    options = chosen.get_options()
    if isinstance(chosen, JoinedCrustPrior) and (
        chosen.saturation_pressure == type(chosen).saturation_pressure
    ):
        del options["saturation_pressure"]
    mass_cut = chosen.mass_cut if mass_cut is None else mass_cut
    require(1 <= count < 2**63, f"`count` must be at least 1 and below 2^63, not {count}.")
    require(8 <= grid_points <= 1024, f"`grid_points` must lie from 8 to 1024, not {grid_points}.")
    require(0 <= mass_cut < 5, f"`mass_cut` must lie from 0 to 5 Msun, not {mass_cut:g}.")
    return DatasetSettings(
        count=int(count),
        prior=prior.lower(),
        seed=check_seed(seed),
        crust=options.pop("crust", None),
        saturation_density=options.pop("saturation_density", SATURATION_DENSITY),
        grid_points=int(grid_points),
        mass_cut=float(mass_cut),
        rtol=check_rtol(rtol),
        device=check_device(device),
        prior_options=options or None,
    )
