"""`compute_jacobian`: the derivatives of stars by the latent of a prior."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.compiled import run_parallel
from eos_tov.defaults import BATCH_RTOL, MIN_MASS
from eos_tov.derivatives.kernel import StarDerivatives, differentiate_rows
from eos_tov.derivatives.max_mass import BRACKET, differentiate_max_mass
from eos_tov.derivatives.tangents import compute_tangents
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.validation import convert_to_array
from eos_tov.errors import require
from eos_tov.priors.base import Prior
from eos_tov.priors.batch import build_batch
from eos_tov.priors.registry import get_prior
from eos_tov.solver.cpu import select_precision
from eos_tov.solver.sequences import StellarSequences, solve_sequences
from eos_tov.solver.stars import Stars, check_rtol, solve_stars
from eos_tov.solver.status import Status

_BLOCK_ENTRIES = 1024  # of the latent: the tangents of a block stay in the cache


class Slopes(NamedTuple):
    """(count, stars) derivatives along the sequence."""

    central_density: np.ndarray
    mass: np.ndarray
    radius: np.ndarray
    tidal_deformability: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Jacobian:
    """Derivatives by the latent, of shape (count, stars, dimension); NaN where a star is not ok."""

    mass: np.ndarray
    radius: np.ndarray
    tidal_deformability: np.ndarray
    central_density: np.ndarray
    stars: Stars  # the values, (count, stars)
    slopes: Slopes  # by the central density or the mass, whichever was given
    max_mass: np.ndarray | None = None  # (count, dimension), if masses were given
    sequences: StellarSequences | None = None  # likewise; it holds the values of Mmax

    def __repr__(self) -> str:
        return "<Jacobian of {} EoSs, {} stars and {} parameters>".format(*self.mass.shape)


def _differentiate_stars(
    prior: Prior, latent: np.ndarray, eos: EquationOfState, density: np.ndarray, rtol: float
) -> StarDerivatives:
    """At fixed central densities, a row of them for each EoS."""
    stars, dimension = solve_stars(eos, density, rtol=rtol), latent.shape[1]
    values = np.array(stars[1:4])
    out = StarDerivatives(
        values, stars.status, np.empty((*values.shape, dimension)), np.empty(values.shape)
    )
    block_size = max(1, _BLOCK_ENTRIES // max(1, dimension))

    def process_rows(start: int, stop: int) -> None:
        for first in range(start, stop, block_size):
            rows = slice(first, min(first + block_size, stop))
            tangents = compute_tangents(prior, latent[rows], eos[rows])
            differentiate_rows(
                select_precision(rtol), eos.tables, tangents, density, rtol, out, first
            )

    run_parallel(process_rows, len(eos), grain=block_size)
    failed = out.status != Status.OK
    out.values[:, failed] = out.by_latent[:, failed] = out.by_density[:, failed] = np.nan
    return out


def _broadcast_rows(name: str, values: ArrayLike, count: int) -> np.ndarray:
    rows = np.atleast_2d(convert_to_array(name, values))
    require(
        rows.ndim == 2 and len(rows) in (1, count),
        f"`{name}` has shape {rows.shape}, and `latent` has {count} rows. Give one shared row, or "
        "a row for each.",
    )
    return np.array(np.broadcast_to(rows, (count, rows.shape[1])), order="C")


def _locate_centers(sequences: StellarSequences, mass: np.ndarray, twin: int) -> np.ndarray:
    """Interpolated central densities, corrected once by the mass that the solver finds there."""
    density = sequences.evaluate("central_density", sequences.locate(mass, twin=twin))
    error = solve_stars(sequences.eos, density, rtol=sequences.rtol).mass - mass
    target = np.maximum(mass - error, sequences.min_mass)
    corrected = sequences.evaluate("central_density", sequences.locate(target, twin=twin))
    # The correction must not cross to another branch.
    return np.where(np.abs(corrected / density - 1) < 0.02, corrected, density)


@np.errstate(all="ignore")
def _differentiate_at_mass(
    prior: Prior, latent: np.ndarray, eos: EquationOfState, mass: np.ndarray, twin: int, rtol: float
) -> Jacobian:
    require(not (mass <= 0).any(), f"`mass` must be positive, not {np.nanmin(mass, initial=0):g}.")
    sequences = solve_sequences(eos, min_mass=np.nanmin(mass, initial=MIN_MASS), rtol=rtol)
    density = _locate_centers(sequences, mass, twin)
    centers = np.hstack([density, sequences.max_mass_density[:, None] * BRACKET])
    found = _differentiate_stars(prior, latent, eos, centers, rtol)
    max_mass = differentiate_max_mass(prior, latent, sequences, found)

    own = slice(mass.shape[1])
    status = found.status[:, own]
    status[np.isnan(density) & eos.is_valid[:, None]] = Status.NO_SUCH_STAR
    by_latent, by_density = found.by_latent[:, :, own], found.by_density[:, :, own]
    slopes = np.array([np.ones_like(density), *by_density]) / by_density[0]
    # dX/dp at a fixed mass is X_p - X_c M_p / M_c, with c the central density.
    shift = slopes[..., None] * -by_latent[0]
    shift[1:] += by_latent
    values = np.array([density, *found.values[:, :, own]])
    values += slopes * (mass - values[1])
    stars = Stars._make([*values, status])
    return Jacobian(
        shift[1], shift[2], shift[3], shift[0], stars, Slopes(*slopes), max_mass, sequences
    )


def compute_jacobian(
    prior: str | Prior,
    latent: ArrayLike,
    central_density: ArrayLike | None = None,
    *,
    mass: ArrayLike | None = None,
    twin: int = 0,
    rtol: float = BATCH_RTOL,
) -> Jacobian:
    """Differentiate M, R and Lambda by the (count, dimension) `latent` of a prior.

    Give either `central_density` (fm^-3) or `mass` (Msun), as one shared row or a row for each EoS:
    that is held fixed. Masses select among the stable, causal stars, where `twin` 0 is the least
    dense, and they add the derivatives of Mmax.
    """
    prior, rtol = get_prior(prior) if isinstance(prior, str) else prior, check_rtol(rtol)
    latent = convert_to_array("latent", latent)
    require(
        latent.ndim == 2 and len(latent) > 0 and latent.shape[1] == prior.dimension,
        f"`latent` must have the shape (count, {prior.dimension}), not {latent.shape}.",
    )
    require(
        (central_density is None) != (mass is None), "give one of `central_density` and `mass`."
    )
    eos = build_batch(prior, latent)
    if central_density is None:
        rows = _broadcast_rows("mass", np.asarray(mass), len(eos))
        return _differentiate_at_mass(prior, latent, eos, rows, twin, rtol)
    density = _broadcast_rows("central_density", central_density, len(eos))
    values, status, by_latent, by_density = _differentiate_stars(prior, latent, eos, density, rtol)
    unit = np.where(status == Status.OK, 1.0, np.nan)
    fixed = np.broadcast_to(0 * unit[..., None], by_latent.shape[1:])
    stars = Stars._make([density, *values, status])
    return Jacobian(
        by_latent[0], by_latent[1], by_latent[2], fixed, stars, Slopes(unit, *by_density)
    )
