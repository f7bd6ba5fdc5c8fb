"""A quadratic shear, which straightens the thin, curved posterior that precise data leave.

Coordinates c are ordered from the narrowest. Each narrow c_i becomes c_i - Q_i(c_j, j > i). That
map is triangular and preserves volume, so its density and its inverse are exact whatever Q is.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

_NARROW_WIDTH = 0.25  # of the prior's: wider axes gain nothing
_MAX_DIMENSION, _MAX_AXES, _MAX_POINTS = 48, 8, 5000  # the cost grows as dimension^4 x points
_PENALTIES = (1e-5, 1e-3, 1e-2, 1e-1, 1.0)  # of the ridge regression
_MIN_GAIN = 0.9  # in the held-out width
_BLOCKS = 16  # of neighboring points, which may be correlated. Every fourth is held out


def evaluate_quadratic(matrix: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """(c, 1)^T Q (c, 1) for each row c; Q is upper triangular."""
    inner = coordinates @ matrix[:-1, :-1] + matrix[:-1, -1]
    return np.einsum("ij,ij->i", inner, coordinates) + matrix[-1, -1]


def fit_shear(
    coordinates: np.ndarray, weights: np.ndarray, widths: np.ndarray
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """Q of each axis that gains by one, and the widths that remain."""
    shear: dict[int, np.ndarray] = {}
    axes = np.flatnonzero(widths < _NARROW_WIDTH)[:_MAX_AXES]
    if not len(axes) or not 1 < len(widths) <= _MAX_DIMENSION or len(weights) < 4 * _BLOCKS:
        return shear, widths
    # The heaviest points; of equal ones, an even selection.
    order = np.lexsort((np.arange(len(weights)) * 0.618034 % 1, -weights))
    rows, scale = np.sort(order[:_MAX_POINTS]), np.append(widths, 1)
    points = np.column_stack([coordinates[rows], np.ones(len(rows))]) / scale
    left, right = np.triu_indices(len(scale))
    root = np.sqrt(weights[rows] / weights[rows].sum())
    design = points[:, left] * (points * root[:, None])[:, right]
    is_held_out = np.arange(len(rows)) * _BLOCKS // len(rows) % 4 == 0
    training, test = design[~is_held_out], design[is_held_out]
    gram, remaining = training.T @ training, widths.copy()
    for axis in axes:
        # Column `target` is c_axis x 1. All after it are products of later coordinates.
        target = np.searchsorted(left, axis + 1) - 1
        later, best = slice(target + 1, None), _MIN_GAIN * np.linalg.norm(test[:, target])
        for penalty in _PENALTIES:
            ridge = penalty + 1e-12 * gram.trace()  # positive definite in spite of rounding
            matrix = gram[later, later] + ridge * np.eye(len(left) - target - 1)
            solution = cho_solve(cho_factor(matrix, check_finite=False), gram[later, target])
            if (error := np.linalg.norm(test[:, target] - test[:, later] @ solution)) < best:
                best, shear[axis] = error, np.zeros((len(scale), len(scale)))
                shear[axis][left[later], right[later]] = solution
                shear[axis] *= widths[axis] / np.outer(scale, scale)
                remaining[axis] = max(
                    widths[axis] * error / np.linalg.norm(root[is_held_out]), 1e-7
                )
    return shear, remaining
