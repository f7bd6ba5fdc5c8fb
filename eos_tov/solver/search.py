"""Searches along many sequences at once, each within a bracket of ln eta at the center.

Stars that share an EoS are nearly free, so a round solves a whole row across every bracket.
"""

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.solver.nodes import compute_central_density
from eos_tov.solver.stars import Stars, solve_stars

_POINTS = 16
_MAX_ROUNDS = 14


def make_log_grid(low: np.ndarray, high: np.ndarray, points: int) -> np.ndarray:
    """Rows of densities, even in the logarithm, that never leave [low, high]."""
    rows = low[:, None] * (high / low)[:, None] ** np.linspace(0, 1, points)
    rows[:, -1] = high
    return np.minimum(rows, high[:, None])


def solve_at_log_eta(eos: EquationOfState, log_eta: np.ndarray, rtol: float) -> Stars:
    """For an entry or a row of `log_eta` for each EoS."""
    if log_eta.ndim == 1:
        return solve_at_log_eta(eos, log_eta[:, None], rtol).select((slice(None), 0))
    return solve_stars(eos, compute_central_density(eos, log_eta), rtol=rtol)


def _take(rows: np.ndarray, index: np.ndarray) -> np.ndarray:
    return rows[np.arange(len(rows)), index]


def find_extremum(
    eos: EquationOfState, bracket: np.ndarray, start: Stars, *, sign: int, rtol: float
) -> tuple[np.ndarray, Stars]:
    """The heaviest (sign = 1) or lightest (sign = -1) star and its ln eta, at a corner or edge too.

    `bracket` has the rows low, that of `start`, and high. A star that was solved is kept as it is,
    since at the edge of the solvable stars a second attempt can fail.
    """
    bracket, scores, active = bracket.copy(), np.full_like(bracket, np.nan), np.arange(len(eos))
    log_eta, best = bracket[1].copy(), Stars._make(column.copy() for column in start)

    def keep_better(rows: np.ndarray, candidate_log_eta: np.ndarray, candidates: Stars) -> None:
        is_better = sign * (candidates.mass - best.mass[rows]) > -rtol * best.mass[rows]
        for kept, new in zip((log_eta, *best), (candidate_log_eta, *candidates), strict=True):
            kept[rows[is_better]] = new[is_better]

    for _ in range(_MAX_ROUNDS):
        low, middle, high = bracket[:, active]
        grid = np.linspace([low, middle], [middle, high], _POINTS).transpose(2, 1, 0)
        grid = np.hstack([grid[:, 0], grid[:, 1, 1:]])
        stars = solve_at_log_eta(eos[active], grid, rtol)
        index = np.argmax(np.where(stars.ok, sign * stars.mass, -np.inf), axis=1)
        keep_better(active, _take(grid, index), Stars._make(_take(x, index) for x in stars))
        for row in range(3):
            neighbor = np.clip(index + row - 1, 0, grid.shape[1] - 1)
            bracket[row, active] = _take(grid, neighbor)
            scores[row, active] = sign * _take(stars.mass, neighbor)
        # Flatter than this, the noise in the mass would decide where the extremum lies.
        active = active[np.ptp(scores[:, active], axis=0) > 30 * rtol * np.abs(scores[1, active])]
        if not len(active):
            break
    (left, right), (rise, fall) = np.diff(bracket, axis=0), scores[1] - scores[::2]
    with np.errstate(all="ignore"):
        vertex = bracket[1] + 0.5 * (rise * right**2 - fall * left**2) / (
            rise * right + fall * left
        )
    keep_better(np.arange(len(eos)), vertex, solve_at_log_eta(eos, vertex, rtol))
    return log_eta, best


def find_mass(
    eos: EquationOfState, low: np.ndarray, high: np.ndarray, mass: np.ndarray, *, rtol: float
) -> Stars:
    """The star of the given mass in each bracket, over which the mass rises."""
    for _ in range(_MAX_ROUNDS):
        grid = np.linspace(low, high, 2 * _POINTS, axis=1)
        masses = solve_at_log_eta(eos, grid, rtol).mass
        has_reached = masses >= mass[:, None]
        has_reached[:, -1] = True
        above = np.maximum(np.argmax(has_reached, axis=1), 1)
        low, high = _take(grid, above - 1), _take(grid, above)
        lighter, heavier = _take(masses, above - 1), _take(masses, above)
        if not (heavier - lighter > 10 * rtol * mass).any():
            break
    with np.errstate(all="ignore"):
        fraction = np.nan_to_num(np.clip((mass - lighter) / (heavier - lighter), 0, 1), nan=1.0)
    return solve_at_log_eta(eos, low + fraction * (high - low), rtol)
