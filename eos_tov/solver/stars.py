"""Stars of given central densities."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.compiled import run_parallel
from eos_tov.defaults import BATCH_RTOL
from eos_tov.eos.model import EquationOfState, check_eos
from eos_tov.errors import InputError
from eos_tov.solver.cpu import select_precision, solve_rows
from eos_tov.solver.device import check_device, load_cuda_driver
from eos_tov.solver.lanes import GROUPS
from eos_tov.solver.status import Status

RTOL_RANGE = (1e-11, 1e-2)


class Stars(NamedTuple):
    """Arrays of one shape: fm^-3, Msun, km, the dimensionless Lambda, and Status codes."""

    central_density: np.ndarray
    mass: np.ndarray
    radius: np.ndarray
    tidal_deformability: np.ndarray
    status: np.ndarray

    @property
    def ok(self) -> np.ndarray:
        return self.status == Status.OK

    def __repr__(self) -> str:
        return format_stars(self)

    def select(self, index: Any) -> "Stars":
        """Apply `index` to every array."""
        return Stars(*(column[index] for column in self))


def format_stars(stars: Any) -> str:
    """The repr of a record that starts with the fields of Stars."""
    name = type(stars).__name__
    if np.ndim(stars.status) > 0:
        solved = np.count_nonzero(stars.status == Status.OK)
        return f"<{name} of shape {stars.status.shape}, {solved:,} OK>"
    return (
        f"<{name}: {stars.mass:.3f} Msun, {stars.radius:.2f} km, "
        f"Lambda {stars.tidal_deformability:.4g}, {Status(int(stars.status)).name}>"
    )


def check_rtol(rtol: float) -> float:
    if not RTOL_RANGE[0] <= rtol <= RTOL_RANGE[1]:
        raise InputError(
            f"`rtol` must lie from {RTOL_RANGE[0]:g} to {RTOL_RANGE[1]:g}, not {rtol:g}."
        )
    return float(rtol)


def solve_stars_into(
    tables: np.ndarray, density: np.ndarray, rtol: float, out: np.ndarray, status: np.ndarray
) -> None:
    """Fill out[:, eos, star] with mass, radius and Lambda, on the CPU's threads."""
    precision = select_precision(rtol, is_compensated=True)
    grain = GROUPS + int(4096 * (rtol / BATCH_RTOL) ** 0.25) // (density.shape[1] + 8)
    solve_range = partial(solve_rows, precision, tables, density, rtol, out, status)
    run_parallel(solve_range, len(tables), grain=grain)


def solve_stars(
    eos: EquationOfState,
    central_density: ArrayLike,
    *,
    rtol: float = BATCH_RTOL,
    device: str = "cpu",
    paired: bool = False,
) -> Stars:
    """Solve the TOV and tidal equations at central baryon densities in fm^-3, in any order.

    A batch of EoSs takes one shared row of densities or one row per EoS, and returns
    (n_eos, n_stars) arrays. With `paired`, it takes one density per EoS, and returns (n_eos,).
    `rtol` bounds the relative error of mass and radius; that of Lambda is within ten times it.
    `device` is "cpu" or "cuda".
    """
    rtol = check_rtol(rtol)
    rows, shape = check_eos(eos).broadcast_density(central_density, paired=paired)
    tables, count, star_count = eos.tables, len(eos), rows.shape[1]
    out, status = np.empty((3, count, star_count)), np.empty((count, star_count), np.uint8)
    if device == "cpu":
        solve_stars_into(tables, rows, rtol, out, status)
    else:
        check_device(device)
        load_cuda_driver().solve_tables(tables, rows, rtol, out, status)
    density = (rows if len(rows) == count else np.broadcast_to(rows, status.shape)).reshape(shape)
    out = out.reshape(3, *shape)
    return Stars(density, out[0], out[1], out[2], status.reshape(shape))
