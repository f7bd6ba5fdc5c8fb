"""The samples of a fit, with all that is derived from them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

_ALL_NAN: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Ensemble:
    """Every array has a row for each member. NaN marks a star that the member does not have.

    Each key figure is an attribute too, as in `members.max_mass`.
    """

    segments: np.ndarray  # the EoS's table
    latent: np.ndarray  # the prior's unit Gaussians; no columns for the paper's method
    parameters: dict[str, np.ndarray]
    log_likelihood: dict[str, np.ndarray]  # by term
    quantities: dict[str, np.ndarray]  # the key figures
    status: np.ndarray  # MemberStatus codes
    loss: np.ndarray  # chi^2 (for the paper's method, of its own perturbed data), plus a prior norm
    pressure: np.ndarray  # at FitResult.density, as is the energy density
    energy_density: np.ndarray
    sound_speed_squared: np.ndarray  # between those densities
    radius: np.ndarray  # at FitResult.mass, as is Lambda
    tidal_deformability: np.ndarray
    max_mass_is_lower_bound: np.ndarray
    max_mass_is_causal_limit: np.ndarray
    stars_at_1p4: np.ndarray
    source_chi_squared: np.ndarray  # a column for each source; so have the next three
    source_central_density: np.ndarray
    source_mass: np.ndarray
    source_radius: np.ndarray
    emulator_mass_error: np.ndarray
    emulator_radius_error: np.ndarray
    # A merger's lighter star, and NaN for other sources. None stands for all NaN.
    source_companion_central_density: np.ndarray = _ALL_NAN
    source_companion_mass: np.ndarray = _ALL_NAN
    source_companion_radius: np.ndarray = _ALL_NAN

    def __post_init__(self) -> None:
        for name, value in self.to_dict().items():
            if value is None:
                object.__setattr__(self, name, np.broadcast_to(np.nan, self.source_mass.shape))

    def __len__(self) -> int:
        return len(self.status)

    def __repr__(self) -> str:
        return f"<Ensemble of {len(self)} members>"

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in vars(self).get("quantities", ()):
            raise AttributeError(f"an ensemble has no attribute {name!r}")
        return self.quantities[name]

    def to_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def select(self, index: np.ndarray | slice) -> "Ensemble":
        def select_rows(x: Any) -> Any:
            return {key: x[key][index] for key in x} if isinstance(x, dict) else x[index]

        return Ensemble(**{name: select_rows(x) for name, x in self.to_dict().items()})
