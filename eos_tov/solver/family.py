"""The whole sequence of stars of an EoS, with its stable branches."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.defaults import BATCH_RTOL, TIGHT_RTOL
from eos_tov.eos.model import EquationOfState, check_valid_eos
from eos_tov.errors import NoSuchStarError, require
from eos_tov.solver.nodes import CENTRAL_DENSITY, LAMBDA, LOG_ETA, MASS, RADIUS, STATUS
from eos_tov.solver.scan import MIN_DENSITY, Scan, is_at_end, scan_sequences
from eos_tov.solver.search import find_extremum, find_mass, make_log_grid
from eos_tov.solver.stars import Stars, solve_stars
from eos_tov.solver.status import Status


class Branches(NamedTuple):
    """Stable branches, ordered by EoS and then by density."""

    eos_index: np.ndarray
    lightest: Stars
    heaviest: Stars
    is_open: np.ndarray  # the mass has not clearly turned where the EoS ends


@dataclass(frozen=True, eq=False, repr=False)
class Family:
    """The stars of one EoS, or of a batch. Where one EoS raises, a batch gives a status."""

    eos: EquationOfState
    rtol: float
    stars: Stars  # the sequence, by rising central density
    branches: Branches
    branch_log_eta: np.ndarray  # (2, branches): ln eta at the centers of both ends

    def __repr__(self) -> str:
        if self.eos.is_batch:
            return f"<Family of {len(self.eos)} EoSs>"
        relation = ">=" if self.max_mass_is_lower_bound else "="
        return (
            f"<Family of {self.eos.name or 'one EoS'}: {len(self.branches.eos_index)} stable "
            f"branch(es), Mmax {relation} {self.max_mass:.3f} Msun>"
        )

    @property
    def branch(self) -> np.ndarray:
        """For each of `stars`, the number of its stable branch from 0, or -1 if it is unstable."""
        return self.find_branch(self.stars.central_density)

    def find_branch(self, central_density: np.ndarray) -> np.ndarray:
        """The same for any centers: a row of them for each EoS."""
        owner, lightest, heaviest, _ = self.branches
        density = np.atleast_2d(central_density)
        labels = np.full(density.shape, -1)
        rows = density[owner]
        inside = (lightest.central_density[:, None] <= rows) & (
            rows <= heaviest.central_density[:, None]
        )
        which, column = np.nonzero(inside)
        labels[owner[which], column] = _rank_within_owner(owner)[which]
        return labels.reshape(np.shape(central_density))

    @property
    def max_mass_star(self) -> Stars:
        owner, _, heaviest, _ = self.branches
        order = np.lexsort((-heaviest.mass, owner))
        best = order[_rank_within_owner(owner) == 0]
        return self._scatter(owner[best], heaviest.select(best))

    @property
    def max_mass(self) -> np.ndarray:
        """Msun. See `max_mass_is_lower_bound`."""
        return self.max_mass_star.mass

    @property
    def max_mass_is_lower_bound(self) -> np.ndarray:
        """Whether a stable branch is still rising where the EoS ends."""
        is_open = np.isin(np.arange(len(self.eos)), self.branches.eos_index[self.branches.is_open])
        return is_open if self.eos.is_batch else is_open[0]

    @property
    def causal_limit_star(self) -> Stars:
        """The star in whose center sound reaches c, if any stable star is denser than that."""
        owner, _, heaviest, _ = self.branches
        limit = np.atleast_1d(self.eos.causal_limit)
        index = np.unique(owner[heaviest.central_density > limit[owner]])
        stars = solve_stars(self.eos[index], limit[index, None], rtol=self.rtol)
        return self._scatter(index, stars.select((slice(None), 0)))

    def count_at_mass(self, mass: ArrayLike) -> np.ndarray:
        """How many stable stars have each mass, given as for `at_mass`. Two or more are twins."""
        masses, shape = self._broadcast_mass(mass)
        return self._find_twins(masses)[1].reshape(shape)[()]

    def at_mass(self, mass: ArrayLike, *, twin: int | None = None) -> Stars:
        """The stable star of each mass, found to the tolerance.

        One EoS takes masses of any shape. A batch takes one mass, one for each EoS, or the shape
        (1, n) or (n_eos, n). Where there are twins, `twin` must choose: 0 is the least dense. One
        mass of one EoS raises NoSuchStarError where an array has a status.
        """
        masses, shape = self._broadcast_mass(mass)
        (rank, count), owner = self._find_twins(masses), self.branches.eos_index
        is_ambiguous = (count > 1) & (twin is None)
        branch, column = np.nonzero((rank == (twin or 0)) & ~is_ambiguous[owner])
        if not shape and not len(branch):
            raise NoSuchStarError(self.format_missing_star_message(masses.item()))
        index, (low, high) = (owner[branch], column), self.branch_log_eta[:, branch]
        rtol = min(self.rtol, BATCH_RTOL)
        stars = find_mass(self.eos[index[0]], low, high, masses[index], rtol=rtol)
        missing = np.where(is_ambiguous, Status.TWIN_STARS, Status.NO_SUCH_STAR)
        return self._scatter(index, stars, missing, shape)

    def solve_branch_stars(self, points: int) -> Stars:
        """(n_branches, points) stars, from end to end of each stable branch."""
        owner, lightest, heaviest, _ = self.branches
        density = make_log_grid(lightest.central_density, heaviest.central_density, points)
        return solve_stars(self.eos[owner], density, rtol=self.rtol)

    def _broadcast_mass(self, mass: ArrayLike) -> tuple[np.ndarray, tuple[int, ...]]:
        """A row of masses for each EoS, and the shape of the result."""
        given, count = np.asarray(mass, dtype=float), len(self.eos)
        if not self.eos.is_batch:
            return given.reshape(1, -1), given.shape
        require(
            given.ndim == 0 or (given.ndim < 3 and len(given) in (1, count)),
            f"`mass` has shape {given.shape}. Give one mass, or one for each EoS of a batch of "
            f"{count}, or the shape (1, n) for n masses of every EoS.",
        )
        rows = given if given.ndim == 2 else given.reshape(-1, 1)
        return np.broadcast_to(rows, (count, rows.shape[1])), (count, *given.shape[1:])

    def _find_twins(self, masses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each branch's twin index at each mass, or NaN; and each EoS's number of stars there."""
        owner, lightest, heaviest, _ = self.branches
        target = masses[owner]
        contains = (lightest.mass[:, None] <= target) & (target <= heaviest.mass[:, None])
        count = np.zeros(masses.shape, int)
        np.add.at(count, owner, contains)
        earlier = (count.cumsum(axis=0) - count)[owner]
        return np.where(contains, contains.cumsum(axis=0) - earlier - 1, np.nan), count

    def _scatter(
        self,
        index: Any,
        stars: Stars,
        missing: ArrayLike = Status.NO_SUCH_STAR,
        shape: tuple[int, ...] | None = None,
    ) -> Stars:
        """`stars` at `index` of an array with a row for each EoS, which then takes `shape`."""
        status = np.where(self.eos[:].is_valid[:, None], missing, Status.INVALID_EOS)
        columns = [*np.full((4, *status.shape), np.nan), status.astype(np.uint8)]
        for column, found in zip(columns, stars, strict=True):
            column[(index, 0) if shape is None else index] = found
        shape = self.eos.segments.shape[:-2] if shape is None else shape
        return Stars._make(column.reshape(shape)[()] for column in columns)

    def format_missing_star_message(self, mass: float) -> str:
        """Why one EoS has no single stable star of this mass."""
        if count := int(self.count_at_mass(mass)):
            return f"{count} stable star(s) of {mass:g} Msun. Choose with twin=0 to {count - 1}."
        spans = zip(self.branches.lightest.mass, self.branches.heaviest.mass, strict=True)
        found = " and ".join(f"{low:.4f} to {high:.4f}" for low, high in spans)
        bound = "at least " if self.max_mass_is_lower_bound else ""
        return (
            f"no such star: none of {mass:g} Msun among the stable stars found, of {found} Msun. "
            f"The maximum mass is {bound}{self.max_mass:.4f} Msun."
        )


def _rank_within_owner(sorted_owner: np.ndarray) -> np.ndarray:
    """The index of each entry among those of the same owner."""
    return np.arange(len(sorted_owner)) - np.searchsorted(sorted_owner, sorted_owner)


def _read_stars(scan: Scan, eos_index: np.ndarray, node: np.ndarray) -> Stars:
    columns = (scan.nodes[eos_index, x, node] for x in (CENTRAL_DENSITY, MASS, RADIUS, LAMBDA))
    return Stars._make([*columns, scan.nodes[eos_index, STATUS, node].astype(np.uint8)])


def _refine_ends(
    owners: EquationOfState, scan: Scan, node: np.ndarray, sign: int, rtol: float
) -> tuple[np.ndarray, Stars]:
    owner = scan.eos_index
    index = np.clip(node + np.array([[-1], [0], [1]]), 0, scan.counts[owner] - 1)
    bracket, start = scan.nodes[owner, LOG_ETA, index], _read_stars(scan, owner, node)
    return find_extremum(owners, bracket, start, sign=sign, rtol=rtol)


def _collect_stars(eos: EquationOfState, scan: Scan) -> Stars:
    """Shorter sequences repeat their last star."""
    node = np.minimum(np.arange(scan.counts.max(initial=1)), scan.counts[:, None] - 1)
    status, solved = np.full(node.shape, Status.INVALID_EOS, np.uint8), np.flatnonzero(scan.counts)
    stars = Stars._make([*np.full((4, *node.shape), np.nan), status])
    for column, values in zip(stars, _read_stars(scan, solved[:, None], node[solved]), strict=True):
        column[solved] = values
    return stars if eos.is_batch else stars.select(0)


def solve_family(
    eos: EquationOfState, *, rtol: float = TIGHT_RTOL, min_density: float = MIN_DENSITY
) -> Family:
    """Scan central densities from `min_density` to the end of the EoS, and refine each branch."""
    require(len(check_valid_eos(eos)), "the batch holds no EoS.")
    batch = eos[:]
    require(
        min_density > 0 and not (batch.max_density[batch.is_valid] <= min_density).any(),
        f"`min_density` must be positive and below the end of the EoS, not {min_density:g}.",
    )
    scan = scan_sequences(batch, rtol=rtol, min_density=min_density)
    require(
        eos.is_batch or len(scan.eos_index),
        f"this EoS has no stable star with a central density from {min_density:g} to "
        f"{batch.max_density[0]:g} fm^-3.",
    )
    owners, end_rtol = batch[scan.eos_index], min(rtol, scan.tolerance.min())
    low, lightest = _refine_ends(owners, scan, scan.first, -1, end_rtol)
    high, heaviest = _refine_ends(owners, scan, scan.last, 1, end_rtol)
    is_open = is_at_end(owners, heaviest.central_density)
    branches = Branches(scan.eos_index, lightest, heaviest, is_open)
    return Family(eos, rtol, _collect_stars(eos, scan), branches, np.array([low, high]))
