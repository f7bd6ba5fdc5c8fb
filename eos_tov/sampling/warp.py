"""Monotone maps that make the skewed marginals of single coordinates Gaussian (a Gaussian copula).

A bound, such as the lightest mass of a population, leaves such a marginal. Each map is piecewise
linear, so its inverse and its density are exact.
"""

import math
from collections.abc import Mapping
from statistics import NormalDist

import numpy as np

# By coordinate: its knots, and their images.
type Warp = Mapping[int, np.ndarray]

_SIGMAS = np.array([-2.2, -1.5, -0.8, 0.0, 0.8, 1.5, 2.2])
_LEVELS = [NormalDist().cdf(x) for x in _SIGMAS]
_MIN_SAMPLE_SIZE = 100
_MIN_SKEWNESS, _SIGNIFICANCE = 0.4, 4.0
# Of a coordinate's width given the others, over its marginal one: a warp would bend a thin sheet.
_MIN_INDEPENDENCE = 0.4
_TAIL_EXTENT = 1e4


def apply_warp(warp: Warp, latent: np.ndarray, *, inverse: bool = False) -> np.ndarray:
    warped = latent.copy() if warp else latent
    for column, knots in warp.items():
        warped[:, column] = np.interp(latent[:, column], *knots[:: -1 if inverse else 1])
    return warped


def compute_log_slope(warp: Warp, latent: np.ndarray) -> np.ndarray | float:
    """ln of the determinant of `apply_warp`."""
    return sum(
        np.log(np.diff(images) / np.diff(knots))[np.searchsorted(knots[1:-1], latent[:, column])]
        for column, (knots, images) in warp.items()
    )


def fit_warp(latent: np.ndarray, weights: np.ndarray, sample_size: float) -> Warp:
    if sample_size < max(_MIN_SAMPLE_SIZE, 2 * latent.shape[1]):
        return {}
    weights = weights / weights.sum()
    centered = latent - weights @ latent
    widths = np.sqrt(weights @ centered**2) + 1e-300
    scaled = centered / widths
    threshold = max(_MIN_SKEWNESS, _SIGNIFICANCE * math.sqrt(6 / sample_size))
    warp, columns = {}, np.flatnonzero(abs(weights @ (scaled * scaled * scaled)) > threshold)
    if not len(columns):
        return {}
    precision = np.linalg.inv((scaled.T * weights) @ scaled + 1e-9 * np.eye(len(widths)))
    for column in columns[precision.diagonal()[columns] < _MIN_INDEPENDENCE**-2]:
        knots = np.quantile(latent[:, column], _LEVELS, weights=weights, method="inverted_cdf")
        if (slopes := np.diff(knots) / np.diff(_SIGMAS)).min() > 0:
            # Each tail continues the outermost slope, and no tail is shorter than the core's.
            tails = _TAIL_EXTENT * np.maximum(slopes[[0, -1]], 0.5 * slopes[2:4].min())
            width = min(widths[column], (knots[-2] - knots[1]) / (_SIGMAS[-2] - _SIGMAS[1]))
            images = knots[len(knots) // 2] + width * np.r_[-_TAIL_EXTENT, _SIGMAS, _TAIL_EXTENT]
            warp[int(column)] = np.array(
                [np.r_[knots[0] - tails[0], knots, knots[-1] + tails[1]], images]
            )
    return warp
