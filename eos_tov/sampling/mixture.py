"""Gaussian mixtures: the proposals of importance sampling, and the references of MCMC moves."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eos_tov.sampling.shear import evaluate_quadratic
from eos_tov.sampling.warp import Warp, apply_warp, compute_log_slope


class Gaussian(NamedTuple):
    """A Gaussian, perhaps bent by a shear, of warped coordinates."""

    mean: np.ndarray
    axes: np.ndarray  # orthonormal columns
    widths: np.ndarray  # along each axis
    shear: Mapping[int, np.ndarray]  # by axis, in rising order
    warp: Warp

    def whiten(self, latent: np.ndarray) -> np.ndarray:
        coordinates = (apply_warp(self.warp, latent) - self.mean) @ self.axes
        for axis, matrix in self.shear.items():
            coordinates[:, axis] -= evaluate_quadratic(matrix, coordinates)
        return coordinates / self.widths

    def unwhiten(self, white: np.ndarray) -> np.ndarray:
        coordinates = white * self.widths
        for axis in sorted(self.shear, reverse=True):
            coordinates[:, axis] += evaluate_quadratic(self.shear[axis], coordinates)
        return apply_warp(self.warp, self.mean + coordinates @ self.axes.T, inverse=True)

    def compute_log_density(self, latent: np.ndarray) -> np.ndarray:
        white = self.whiten(latent)
        log_scale = compute_log_slope(self.warp, latent) - np.log(self.widths).sum()
        return log_scale - 0.5 * np.einsum("ij,ij->i", white, white)

    def widen(self, factor: float) -> "Gaussian":
        """Along the axes that are narrower than the prior, up to its width."""
        return self._replace(widths=np.maximum(self.widths, np.minimum(factor * self.widths, 1)))


class Mixture(NamedTuple):
    weights: np.ndarray
    components: Sequence[Gaussian]

    def _compute_log_joint(self, latent: np.ndarray) -> np.ndarray:
        each = [component.compute_log_density(latent) for component in self.components]
        return np.log(self.weights)[:, None] + each

    def compute_log_density(self, latent: np.ndarray) -> np.ndarray:
        return np.logaddexp.reduce(self._compute_log_joint(latent), axis=0)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        labels = rng.choice(len(self.weights), count, p=self.weights)
        latent = rng.standard_normal((count, len(self.components[0].mean)))
        for label, component in enumerate(self.components):
            latent[labels == label] = component.unwhiten(latent[labels == label])
        return latent

    def perturb(self, latent: np.ndarray, step: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A preconditioned Crank-Nicolson step (Cotter et al. 2013), reversible for this mixture.

        Each point moves about a component drawn by its responsibility. A step of 1 is an
        independent draw from the whole mixture, and so can change the mode.
        """
        log_joint = np.where(
            step < 1, self._compute_log_joint(latent), np.log(self.weights)[:, None]
        )
        labels = np.argmax(log_joint + rng.gumbel(size=log_joint.shape), axis=0)
        moved = step[:, None] * rng.standard_normal(latent.shape)
        for label, component in enumerate(self.components):
            rows = labels == label
            kept = np.sqrt(1 - step[rows, None] ** 2) * component.whiten(latent[rows])
            moved[rows] = component.unwhiten(kept + moved[rows])
        return moved

    def widen(self, factor: float) -> "Mixture":
        return Mixture(self.weights, [component.widen(factor) for component in self.components])


def build_prior_mixture(dimension: int) -> Mixture:
    return Mixture(
        np.ones(1), [Gaussian(np.zeros(dimension), np.eye(dimension), np.ones(dimension), {}, {})]
    )


def combine_mixtures(parts: Sequence[tuple[float, Mixture]]) -> Mixture:
    """Each part is a relative weight and a mixture."""
    weights = np.concatenate([weight * mixture.weights for weight, mixture in parts])
    return Mixture(weights / weights.sum(), [x for _, mixture in parts for x in mixture.components])
