"""The posterior as a sampler sees it: a unit Gaussian prior times a likelihood."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np


class Evaluation(NamedTuple):
    """A row for each latent vector."""

    log_likelihood: np.ndarray
    features: np.ndarray  # finite derived quantities, which separate modes and have to converge
    is_valid: np.ndarray  # False outside the prior's support


class Particles(NamedTuple):
    latent: np.ndarray
    log_likelihood: np.ndarray
    features: np.ndarray

    def select(self, index: Any) -> Self:
        return type(self)(*(column[index] for column in self))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def monitored(self) -> np.ndarray:
        """The columns whose convergence is checked one by one."""
        return np.column_stack([self.log_likelihood, self.features])


class Target:
    """Counts the evaluations of a model."""

    def __init__(self, model: Callable[[np.ndarray], Evaluation], dimension: int) -> None:
        self._model, self.dimension = model, dimension
        self.evaluation_count = self.invalid_count = 0

    def evaluate(self, latent: np.ndarray) -> Particles:
        log_likelihood, features, is_valid = self._model(latent)
        self.evaluation_count += int(is_valid.sum())
        self.invalid_count += int((~is_valid).sum())
        return Particles(latent, np.where(is_valid, log_likelihood, -np.inf), features)


def compute_log_prior(latent: np.ndarray) -> np.ndarray:
    """Like every density in this package, without the factor (2 pi)^(-dimension / 2)."""
    return -0.5 * np.einsum("ij,ij->i", latent, latent)
