"""Where a prior gets its random numbers: from a seeded stream, or from a latent vector.

Each prior is written once, as a function of these variates, and so serves datasets and fits alike.
"""

from typing import Protocol

import numpy as np


class Variates(Protocol):
    """Each call gives new, independent numbers, with a row for each EoS."""

    def draw_normal(self, size: int) -> np.ndarray: ...

    def draw_uniform(self, size: int) -> np.ndarray: ...

    def draw_index(self, choices: int) -> np.ndarray: ...


class StreamVariates:
    def __init__(self, rng: np.random.Generator, count: int) -> None:
        self._rng, self._count = rng, count

    def draw_normal(self, size: int) -> np.ndarray:
        return self._rng.standard_normal((self._count, size))

    def draw_uniform(self, size: int) -> np.ndarray:
        return self._rng.random((self._count, size))

    def draw_index(self, choices: int) -> np.ndarray:
        return self._rng.integers(choices, size=self._count)


class LatentVariates:
    """Consumes the columns of (count, dimension) unit Gaussians in order."""

    def __init__(self, latent: np.ndarray) -> None:
        self._latent, self.consumed = latent, 0

    def draw_normal(self, size: int) -> np.ndarray:
        self.consumed += size
        return self._latent[:, self.consumed - size : self.consumed]

    def draw_uniform(self, size: int) -> np.ndarray:
        return compute_normal_cdf(self.draw_normal(size))

    def draw_index(self, choices: int) -> np.ndarray:
        return np.minimum((choices * self.draw_uniform(1)[:, 0]).astype(int), choices - 1)


def compute_normal_cdf(x: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr  # a tenth of a second, which polytrope datasets need not pay

    return ndtr(x)


def map_to_log_uniform(fraction: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    return bounds[0] * (bounds[1] / bounds[0]) ** fraction


def map_to_order_statistics(fraction: np.ndarray) -> np.ndarray:
    """Rows distributed as sorted uniform numbers. Unlike sorting, the map is one-to-one."""
    remaining = np.arange(fraction.shape[1], 0, -1)
    return 1 - np.cumprod((1 - fraction) ** (1 / remaining), axis=1)
