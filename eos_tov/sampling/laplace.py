"""Coordinates that flatten the thin, curved posterior of precise data.

The latent is split into a few coordinates a, which move the tightly constrained features y, and
the others, b. For each b, Gauss-Newton steps find the Laplace approximation N(mu(b), L(b) L(b)^T)
of a. The new coordinates are b and e, with a = mu(b) + L(b) e. The map is triangular, so its
inverse and its determinant det L(b) are exact, however well the steps converged.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import eigh

from eos_tov.blocks import run_in_blocks

MAX_WIDTH = 0.2  # of the prior's: wider directions are left to the sampler
_MAX_AXES = 10
_FEATURE_NOISE = 3e-5
_MAX_STEP = 2.0


class Linearization(NamedTuple):
    """A row for each latent vector. NaN marks a failure."""

    values: np.ndarray
    jacobian: np.ndarray
    state: np.ndarray  # improved


class Features(Protocol):
    """Functions of the latent, found by iterating on a `state`.

    Their Jacobian is by the first `dimension` coordinates.
    """

    @property
    def dimension(self) -> int: ...

    @property
    def relative_cost(self) -> int:
        """Of a draw through the map, over a plain one."""
        ...

    @property
    def state(self) -> np.ndarray: ...

    def linearize(self, latent: np.ndarray, state: np.ndarray) -> Linearization: ...


@dataclass(frozen=True)
class LaplaceMap:
    features: Features
    axes: np.ndarray  # orthonormal columns: those of a, and then those of b
    whitening: np.ndarray  # (len(a), len(y)): the posterior of whitening @ (y - center) is N(0, 1)
    center: np.ndarray
    predictor: np.ndarray  # from (b, 1) to the first guess of a and the state
    iteration_count: int  # of Gauss-Newton steps

    def _solve_block(self, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size, dimension = len(self.whitening), self.features.dimension
        guess = rest @ self.predictor[:-1] + self.predictor[-1]
        mean, state = guess[:, :size], guess[:, size:]
        origin, axes = rest @ self.axes[:, size:].T, self.axes[:, :size]
        slope = np.tile(np.eye(size), (len(rest), 1, 1))
        for _ in range(self.iteration_count):
            found = self.features.linearize(origin + mean @ axes.T, state)
            ok = np.isfinite(found.values.sum(axis=1) + found.jacobian.sum(axis=(1, 2)))
            slope[ok], state[ok] = (
                self.whitening @ found.jacobian[ok] @ axes[:dimension],
                found.state[ok],
            )
            residual = (found.values[ok] - self.center) @ self.whitening.T
            gradient = np.einsum("nij,ni->nj", slope[ok], residual) + mean[ok]
            hessian = slope[ok].mT @ slope[ok] + np.eye(size)
            step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
            mean[ok] -= step / np.maximum(np.linalg.norm(step, axis=1) / _MAX_STEP, 1)[:, None]
        # Of the square roots of the covariance, the one that makes e the whitened features.
        left, singular, right = np.linalg.svd(slope)
        return mean, right.mT / np.hypot(singular, 1)[:, None] @ left.mT

    def _solve(self, rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """mu and L."""
        size = len(self.whitening)
        mean, root = np.empty((len(rest), size)), np.empty((len(rest), size, size))

        def solve_rows(rows: slice) -> None:
            mean[rows], root[rows] = self._solve_block(rest[rows])

        run_in_blocks(solve_rows, len(rest))
        return mean, root

    def apply(self, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The latent, and ln of the map's determinant."""
        white, rest = np.hsplit(coordinates, [len(self.whitening)])
        mean, root = self._solve(rest)
        narrow = mean + np.einsum("nij,nj->ni", root, white)
        return np.hstack([narrow, rest]) @ self.axes.T, np.linalg.slogdet(root)[1]

    def invert(self, latent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coordinates, and ln of the determinant of `apply` there."""
        narrow, rest = np.hsplit(latent @ self.axes, [len(self.whitening)])
        mean, root = self._solve(rest)
        white = np.linalg.solve(root, (narrow - mean)[..., None])[..., 0]
        return np.hstack([white, rest]), np.linalg.slogdet(root)[1]


def fit_laplace_map(
    features: Features, latent: np.ndarray, weights: np.ndarray, iteration_count: int = 2
) -> LaplaceMap | None:
    """From weighted points. None if they constrain no combination of the features tightly."""
    state = np.tile(features.state, (len(latent), 1))
    for _ in range(3):
        values, jacobian, state = features.linearize(latent, state)
        state = np.where(np.isfinite(state), state, features.state)
    ok = np.isfinite(values.sum(axis=1) + jacobian.sum(axis=(1, 2)))
    if weights[ok].sum() < 0.8 * weights.sum():
        return None
    values, jacobian, state, latent = values[ok], jacobian[ok], state[ok], latent[ok]
    weights = weights[ok] / weights[ok].sum()
    # Each combination's variance, over that which a unit Gaussian latent would give it.
    noise, slope = _FEATURE_NOISE**2 * np.eye(values.shape[1]), np.tensordot(weights, jacobian, 1)
    ratios, vectors = eigh(np.cov(values.T, aweights=weights) + noise, slope @ slope.T + noise)
    size = min(int(np.sum(ratios < MAX_WIDTH**2)), _MAX_AXES, features.dimension)
    if not size:
        return None
    axes = np.eye(latent.shape[1])
    axes[: features.dimension, : features.dimension] = np.linalg.svd(vectors[:, :size].T @ slope)[
        2
    ].T
    narrow, rest = np.hsplit(latent @ axes, [size])
    targets, mean = np.hstack([narrow, state]), weights @ rest
    design = (rest - mean).T * weights
    gram = design @ (rest - mean) + 0.02 * np.eye(len(mean))
    linear = np.linalg.solve(gram, design @ targets)
    predictor = np.vstack([linear, weights @ targets - mean @ linear])
    whitening = (vectors[:, :size] / np.sqrt(ratios[:size])).T
    return LaplaceMap(features, axes, whitening, weights @ values, predictor, iteration_count)
