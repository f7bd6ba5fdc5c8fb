"""What a prior provides, and what the built-in ones share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from eos_tov.defaults import GRID_TOP
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.spec import PiecewiseEosSpec, integrate_spec
from eos_tov.errors import require
from eos_tov.priors.ranges import get_option_specs, normalize_option
from eos_tov.priors.variates import LatentVariates, Variates
from eos_tov.solver.sequences import StellarSequences

type Parameters = dict[str, np.ndarray]  # each with a leading axis over the EoSs

MAX_DIMENSION = 500


class Prior(Protocol):
    """A map from unit Gaussians to EoSs.

    A prior may also have a `name`, and a method `compute_parameters(latent)` that gives named
    arrays for the result's data frame.
    """

    @property
    def dimension(self) -> int: ...

    def build_eos(self, latent: np.ndarray) -> EquationOfState | Sequence[EquationOfState | None]:
        """A batch or a list, from (count, dimension) numbers.

        Invalid members, and None in a list, lie outside the prior.
        """
        ...


@dataclass(frozen=True, kw_only=True)
class BuiltinPrior(ABC):
    """Variates give parameters, and those give EoSs. The fields are the options of `get_prior`."""

    name: ClassVar[str]
    mass_cut: ClassVar[float] = 0.0  # Msun; a dataset keeps the EoSs that reach it
    grid_top: ClassVar[float] = GRID_TOP
    is_nucleonic: ClassVar[bool] = True  # chiral EFT and the symmetry energy apply
    has_cuts: ClassVar[bool] = False  # some parameters give an invalid EoS

    def __post_init__(self) -> None:
        for name, spec in get_option_specs(self).items():
            value = normalize_option(name, getattr(self, name), getattr(type(self), name), spec)
            object.__setattr__(self, name, value)

    @abstractmethod
    def draw_parameters(self, variates: Variates) -> Parameters: ...

    @abstractmethod
    def build_spec(self, parameters: Parameters) -> PiecewiseEosSpec: ...

    def build_members(self, parameters: Parameters) -> EquationOfState:
        """The EoSs, with every cut applied: those outside the prior are invalid."""
        return integrate_spec(self.build_spec(parameters))

    def compute_indicators(self, sequences: StellarSequences) -> Parameters:
        """Boolean properties of each EoS's stars, whose probabilities a fit reports."""
        return {}

    def get_options(self) -> dict[str, Any]:
        """As a result records them."""
        return {name: list(x) if isinstance(x, tuple) else x for name, x in asdict(self).items()}

    @cached_property
    def dimension(self) -> int:
        variates = LatentVariates(np.zeros((1, MAX_DIMENSION)))
        self.draw_parameters(variates)
        return variates.consumed

    def compute_parameters(self, latent: np.ndarray) -> Parameters:
        latent = np.asarray(latent, dtype=float)
        require(
            latent.ndim == 2 and latent.shape[1] == self.dimension,
            f"`latent` must have the shape (count, {self.dimension}), not {latent.shape}.",
        )
        return self.draw_parameters(LatentVariates(latent))

    def build_eos(self, latent: np.ndarray) -> EquationOfState:
        return self.build_members(self.compute_parameters(latent))
