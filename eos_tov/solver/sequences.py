"""The stable, causal stars of a batch of EoSs, as likelihood terms see them."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.defaults import BATCH_RTOL, MIN_MASS
from eos_tov.eos.model import EquationOfState, check_valid_eos
from eos_tov.errors import require
from eos_tov.solver.backend import CPU
from eos_tov.solver.lookups import interpolate_points, locate_masses, measure_mass_ranges
from eos_tov.solver.nodes import compute_central_density
from eos_tov.solver.polyline import (
    POINT_LOG_ETA,
    POINT_LOG_LAMBDA,
    POINT_MASS,
    POINT_RADIUS,
    Polylines,
)
from eos_tov.solver.scan import MIN_DENSITY, is_at_end, limit_rtol, run_scan
from eos_tov.solver.scan_stages import CAUSAL_LIMIT, ScanSettings
from eos_tov.solver.structure import solve_structure
from eos_tov.solver.tracing import build_polylines

QUANTITIES = ("radius", "tidal_deformability", "moment_of_inertia", "central_density")


@dataclass(frozen=True, eq=False, repr=False)
class StellarSequences:
    """The stable, causal stars of each EoS of a batch, from `min_mass` up.

    Arrays have an entry for each EoS, which is NaN if it has no stable star.
    """

    eos: EquationOfState
    max_mass: np.ndarray
    max_mass_density: np.ndarray  # the central density of the heaviest star
    max_mass_is_lower_bound: np.ndarray  # a stable branch still rises where the EoS ends
    max_mass_is_causal_limit: np.ndarray  # heavier stable stars exist, but are acausal
    min_mass: float
    rtol: float
    polylines: Polylines
    # The EoSs that lack a star for which `interpolate` was asked. NaN is expected of a term there.
    lacks_star: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "lacks_star", np.isnan(self.max_mass))
        # Every term sees these arrays, so none may change them.
        for array in self.max_mass, self.max_mass_density, self.max_mass_is_lower_bound:
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.max_mass)

    def __repr__(self) -> str:
        return f"<StellarSequences of {len(self)} EoSs, from {self.min_mass:g} Msun>"

    def interpolate(self, quantity: str, mass: ArrayLike, *, twin: int = 0) -> np.ndarray:
        """One of QUANTITIES at a mass; NaN where there is no such star. Twin 0 is the least dense.

        One mass, or one for each EoS, gives (count,). Masses of shape (1, n) or (count, n) give
        (count, n). The moment of inertia is in Msun km^2.
        """
        require(
            quantity in QUANTITIES,
            f"unknown quantity {quantity!r}. Choose from {', '.join(QUANTITIES)}.",
        )
        positions = self.locate(mass, twin=twin)
        self.lacks_star[np.isnan(positions).any(axis=tuple(range(1, positions.ndim)))] = True
        return self.evaluate(quantity, positions)

    def locate(self, mass: ArrayLike, *, twin: int = 0) -> np.ndarray:
        """The fractional index into `polylines.points` of each star that `interpolate` takes."""
        given = np.asarray(mass, dtype=float)
        require(
            given.ndim == 0 or (given.ndim < 3 and len(given) in (1, len(self))),
            f"`mass` has shape {given.shape}, and there are {len(self)} EoSs. Give one mass, one "
            "for each EoS, or an array of shape (1, n) for n masses of every EoS.",
        )
        require(
            not (given < self.min_mass).any(),
            f"a star under min_mass={self.min_mass:g} Msun was asked for. Lower `min_mass`.",
        )
        masses = given if given.ndim == 2 else given.reshape(-1, 1)
        positions = locate_masses(self.polylines, masses, twin)
        return positions if given.ndim == 2 else positions[:, 0]

    def evaluate(self, quantity: str, positions: np.ndarray) -> np.ndarray:
        """The mass, or one of QUANTITIES, at an entry or a row of `positions` for each EoS."""
        if quantity == "moment_of_inertia":
            density = self.evaluate("central_density", positions).reshape(len(self), -1)
            stars = solve_structure(self.eos, density, rtol=self.rtol)
            return stars.moment_of_inertia.reshape(positions.shape)
        rows = {"mass": POINT_MASS, "radius": POINT_RADIUS, "tidal_deformability": POINT_LOG_LAMBDA}
        values = interpolate_points(self.polylines, rows.get(quantity, POINT_LOG_ETA), positions)
        if quantity == "central_density":
            return compute_central_density(self.eos, values)
        return np.exp(values) if quantity == "tidal_deformability" else values

    def count_at_mass(self, mass: float) -> np.ndarray:
        """How many stars of each EoS have this mass. Two or more are twins."""
        counts = np.zeros(len(self), int)
        while (present := ~np.isnan(self.locate(mass, twin=counts.max(initial=0)))).any():
            counts += present
        return counts

    @property
    def mass_range(self) -> np.ndarray:
        """The total length of the masses that have a star, in Msun."""
        return measure_mass_ranges(CPU, self.polylines)


def assemble_sequences(
    eos: EquationOfState,
    lines: Polylines,
    summary: np.ndarray,
    causal_limit: np.ndarray,
    min_mass: float,
    rtol: float,
) -> StellarSequences:
    """From what `build_polylines` gives."""
    max_mass, density, densest_center = summary
    is_lower_bound = is_at_end(eos, densest_center) & np.isinf(causal_limit)
    is_causal_limit = density >= (1 - 1e-6) * causal_limit
    return StellarSequences(
        eos, max_mass, density, is_lower_bound, is_causal_limit, min_mass, rtol, lines
    )


def solve_sequences(
    eos: EquationOfState,
    *,
    min_mass: float = MIN_MASS,
    rtol: float = BATCH_RTOL,
    causal: bool = True,
) -> StellarSequences:
    """One EoS counts as a batch of one. `causal=False` keeps the stars in which cs exceeds c."""
    require(min_mass > 0, f"`min_mass` must be positive, not {min_mass:g}.")
    batch = check_valid_eos(eos)[:]
    max_sound_speed = float(batch.max_sound_speed) if causal else math.inf
    settings = ScanSettings(MIN_DENSITY, float(min_mass), max_sound_speed, float(batch.rounding))
    state = run_scan(CPU, batch.tables, settings, rtol)
    lines, summary = build_polylines(CPU, state, min_mass)
    limit = state.limits[CAUSAL_LIMIT]
    return assemble_sequences(batch, lines, summary, limit, min_mass, limit_rtol(rtol))
