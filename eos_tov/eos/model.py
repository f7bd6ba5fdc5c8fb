"""The public EoS type: one equation of state, or a batch."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.compiled import run_parallel
from eos_tov.eos.matter import fill_causal_limits, fill_matter_rows
from eos_tov.eos.segments import DENSITY, ETA
from eos_tov.errors import InputError, require

TABLE_ROUNDING = 1e-3  # the relative error assumed for a table of unknown precision


class Matter(NamedTuple):
    """Pressure and energy density in MeV/fm^3, and the squared sound speed over c^2."""

    pressure: np.ndarray
    energy_density: np.ndarray
    sound_speed_squared: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class EquationOfState:
    """Cold matter from vacuum up to `max_density`. Index a batch to get its members."""

    segments: np.ndarray  # (rows, FIELDS) for one EoS, (n_eos, rows, FIELDS) for a batch
    name: str = ""
    source: str = ""  # a citation, or how its file was read
    notes: tuple[str, ...] = ()  # every repair and assumption that was made
    rounding: float = 0.0  # the relative error of a table's rows; acausality within it is ignored
    max_sound_speed: float = 1.0  # over c: the limit on the stars that a likelihood counts

    def __repr__(self) -> str:
        name = f"EquationOfState {self.name!r}" if self.name else "EquationOfState"
        if self.is_batch:
            return f"<{name}: batch of {len(self):,}, {self.is_valid.sum():,} valid>"
        return (
            f"<{name}, to {self.max_density:.3g} fm^-3>" if self.is_valid else f"<{name}: invalid>"
        )

    @property
    def is_batch(self) -> bool:
        return self.segments.ndim == 3

    @property
    def tables(self) -> np.ndarray:
        """The segments with a batch axis, as kernels take them."""
        return self.segments.reshape(-1, *self.segments.shape[-2:])

    def __len__(self) -> int:
        return len(self.tables)

    def __getitem__(self, index: Any) -> "EquationOfState":
        return replace(self, segments=np.ascontiguousarray(self.tables[index]))

    @property
    def is_valid(self) -> np.ndarray:
        """False for a member of a batch with invalid parameters, whose quantities are all NaN."""
        return np.isfinite(self.segments[..., -1, ETA])

    @property
    def max_density(self) -> np.ndarray:
        """Where the EoS ends, fm^-3."""
        return self.segments[..., -1, DENSITY]

    @property
    def surface_density(self) -> np.ndarray:
        """The density at zero pressure, fm^-3: zero, unless the matter is self-bound."""
        density = self.segments[..., DENSITY]
        return np.where(self.segments[..., ETA] > 0, 0.0, density).max(axis=-1)

    @property
    def causal_limit(self) -> np.ndarray:
        """The density at which cs first exceeds c, fm^-3; infinite if it never does."""
        return self.find_sound_speed_limit(1.0)

    def find_sound_speed_limit(self, sound_speed: float) -> np.ndarray:
        """As `causal_limit`, for a limit of `sound_speed` times c, which must be at least 1."""
        limits = np.empty(len(self))
        fill_causal_limits(self.tables, self.rounding, float(sound_speed) ** 2, limits)
        return np.where(self.is_valid, limits.reshape(self.segments.shape[:-2]), np.nan)

    def matter(self, density: ArrayLike, *, paired: bool = False) -> Matter:
        """The state at baryon densities in fm^-3, or NaN beyond `max_density`.

        A batch takes one row of densities that its members share, or one row per member. With
        `paired`, it takes one density per member, and returns (n_eos,) arrays.
        """
        rows, shape = self.broadcast_density(density, paired=paired)
        out = np.empty((3, len(self), rows.shape[1]))
        grain = 1 + 20_000 // max(1, rows.shape[1])
        run_parallel(
            lambda a, b: fill_matter_rows(self.tables, rows, out, a, b), len(self), grain=grain
        )
        return Matter(*out.reshape(3, *shape))

    def pressure(self, density: ArrayLike, *, paired: bool = False) -> np.ndarray:
        return self.matter(density, paired=paired).pressure

    def energy_density(self, density: ArrayLike, *, paired: bool = False) -> np.ndarray:
        return self.matter(density, paired=paired).energy_density

    def broadcast_density(
        self, density: ArrayLike, *, paired: bool = False
    ) -> tuple[np.ndarray, tuple[int, ...]]:
        """Return the densities as one shared row or one row per EoS, and the result's shape."""
        densities = np.array(density, dtype=float, order="C")
        if paired:
            batch_shape = self.segments.shape[:-2]
            require(
                densities.shape == batch_shape,
                f"`paired=True` takes one density per EoS, of shape {batch_shape}, "
                f"not {densities.shape}.",
            )
            return densities.reshape(-1, 1), batch_shape
        if not self.is_batch:
            return densities.reshape(1, -1), densities.shape
        if densities.ndim < 2:
            return densities.reshape(1, -1), (len(self), *densities.shape)
        require(
            densities.ndim == 2 and len(densities) in (1, len(self)),
            f"densities have shape {densities.shape}, but there are {len(self)} EoSs. "
            "Give one shared row, or a row for each.",
        )
        return densities, (len(self), densities.shape[1])


def check_eos(eos: EquationOfState) -> EquationOfState:
    if not isinstance(eos, EquationOfState):
        raise InputError(f"{eos!r:.80} is not an EoS. Open a name or a table with et.load_eos.")
    return eos


def check_valid_eos(eos: EquationOfState) -> EquationOfState:
    """Raise InputError for a single invalid EoS. A batch reports its members by status."""
    require(
        check_eos(eos).is_batch or eos.is_valid,
        "`eos` is an invalid member of a batch (`is_valid` is False). Build it alone to see "
        "which parameter is invalid.",
    )
    return eos
