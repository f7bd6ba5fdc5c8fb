"""Probability densities, tabulated once on an even grid so that using one is a look-up."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eos_tov.errors import require

MIN_EFFECTIVE_SAMPLES = 10
_NODE_COUNTS = {2: 160, 3: 64}  # along each axis, by the number of axes
TAIL_FRACTION = 1e-5  # of the weight at each end, which does not extend the grid
ONE_SIGMA_LEVELS = (0.5, 0.1587, 0.8413)
_KERNEL_EXTENT = 4.0  # in bandwidths
# A hard edge has at least this many samples within this many sigmas of the last one.
_EDGE_SAMPLES, _EDGE_WIDTH, _EDGE_P_VALUE = 10, 0.25, 1e-4


class GriddedPdf(NamedTuple):
    """Values at the nodes of a box, which integrate to one. Outside the box it is zero."""

    values: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def __repr__(self) -> str:
        return f"<GriddedPdf of {' x '.join(map(str, self.values.shape))} nodes>"

    @property
    def axes(self) -> list[np.ndarray]:
        return list(map(np.linspace, self.low, self.high, self.values.shape))

    def at(self, points: np.ndarray) -> np.ndarray:
        """At (axes, ...) coordinates."""
        from scipy.ndimage import map_coordinates

        nodes = (points.T - self.low) / (self.high - self.low) * (np.array(self.values.shape) - 1)
        return map_coordinates(self.values, np.nan_to_num(nodes.T, nan=-1), order=1)

    def as_samples(self) -> tuple[np.ndarray, np.ndarray]:
        """(axes, nodes) coordinates, and the probability around each node."""
        nodes = np.array(np.meshgrid(*self.axes, indexing="ij"))
        weights = self.values * _compute_node_weights(self.values.shape)
        return nodes.reshape(len(nodes), -1), weights.ravel() / weights.sum()


def _compute_node_weights(shape: tuple[int, ...]) -> np.ndarray:
    """The trapezoidal rule: a node on a face of the box stands for half a cell."""
    sides = np.ix_(*(np.r_[0.5, np.ones(count - 2), 0.5] for count in shape))
    return math.prod(sides, start=np.ones(shape))


def _normalize_pdf(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> GriddedPdf:
    cell = np.prod((high - low) / (np.array(values.shape) - 1))
    total = cell * (values * _compute_node_weights(values.shape)).sum()
    return GriddedPdf(np.ascontiguousarray(values / total, np.float32), low, high)


def compute_quantiles(values: np.ndarray, weights: np.ndarray, levels: object) -> np.ndarray:
    order = np.argsort(values)
    starts = np.flatnonzero(np.diff(ordered := values[order], prepend=np.nan))
    distinct, totals = ordered[starts], np.add.reduceat(weights[order], starts)
    return np.interp(np.asarray(levels), (np.cumsum(totals) - totals / 2) / totals.sum(), distinct)


def merge_duplicates(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Repeated rows become one row of their joint weight: they are not new information."""
    is_kept = weights > 1e-12 * weights.max()
    # Equal rows have equal keys, and one key sorts several times faster than several columns.
    keys = sum(np.pi**axis * values for axis, values in enumerate(points[:, is_kept]))
    order = np.flatnonzero(is_kept)[np.argsort(keys)]
    first = np.flatnonzero(np.diff(points[:, order], prepend=np.nan).any(axis=0))
    return points[:, order[first]], np.add.reduceat(weights[order], first) / weights[is_kept].sum()


def compute_effective_count(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())


def _is_hard_edge(distances: np.ndarray, weights: np.ndarray, count: float, z: float) -> bool:
    """Whether more samples lie near the last one than in a tail that decays as a Gaussian's.

    `distances` run inwards from that sample, in sigmas, and `z` is the median's. In an exponential
    tail of rate z, the number of samples within a window of the last has a geometric distribution.
    """
    near = weights[distances < _EDGE_WIDTH].sum() * count
    p_value = (-math.expm1(-_EDGE_WIDTH * max(z, 1.0))) ** max(near - 1, 0)
    if near < _EDGE_SAMPLES or p_value > _EDGE_P_VALUE:
        return False
    # A narrow mode has a steep tail too. At an edge, the k-th sample's distance grows as k.
    is_near = distances < (_EDGE_WIDTH if near > 100 else np.inf)
    levels = np.array([20, 80]) / (count * weights[is_near].sum())
    inner, outer = compute_quantiles(distances[is_near], weights[is_near], levels)
    return bool(count < 200 or inner <= 0.5 * outer + 1e-12)


def _find_bounds(
    values: np.ndarray,
    weights: np.ndarray,
    sigma: float,
    bandwidth: float,
    limits: tuple[float, float],
) -> list[tuple[float, bool]]:
    """Both ends of one axis, and whether each is a hard edge."""
    ends, count = [], compute_effective_count(weights)
    tail = min(TAIL_FRACTION, 0.5 / count)
    levels = [0.5, TAIL_FRACTION, 1 - TAIL_FRACTION, tail, 1 - tail]
    median, *outer = compute_quantiles(values, weights, levels)
    for last, extreme, limit, sign in zip(outer[:2], outer[2:], limits, (-1, 1), strict=True):
        distances = sign * (extreme - values) / sigma
        if sign * (limit - last) < _KERNEL_EXTENT * bandwidth:
            ends.append((limit, False))
        elif _is_hard_edge(distances, weights, count, abs(extreme - median) / sigma):
            ends.append((last, True))
        else:
            ends.append((last + sign * _KERNEL_EXTENT * bandwidth, False))
    return ends


def _build_convolution(kernel: np.ndarray, size: int) -> Callable[[np.ndarray], np.ndarray]:
    """As scipy.signal.fftconvolve, whose import would take a sixth of a fit's time."""
    from scipy import fft

    shape = [fft.next_fast_len(max(size + n // 2, n), real=True) for n in kernel.shape]
    window = tuple(slice(n // 2, n // 2 + size) for n in kernel.shape)
    spectrum = fft.rfftn(kernel, shape)
    return lambda values: fft.irfftn(fft.rfftn(values, shape) * spectrum, shape)[window]


def estimate_pdf(
    points: np.ndarray, weights: np.ndarray, bounds: list[tuple[float, float]]
) -> tuple[GriddedPdf, list[tuple[int, float]]]:
    """A kernel estimate from merged samples, and the hard edges found in them as (axis, position).

    The kernel has the samples' covariance, scaled by Scott's rule. It is renormalised where the box
    cuts it, and the correction of Jones, Linton & Nielsen (1995) takes out its broadening.
    """
    axes, count = len(points), compute_effective_count(weights)
    require(
        count >= MIN_EFFECTIVE_SAMPLES,
        f"its rows amount to {count:.1f} effective samples, and a density needs at least "
        f"{MIN_EFFECTIVE_SAMPLES}.",
    )
    covariance, scale = np.cov(points, aweights=weights, ddof=0), count ** (-1 / (axes + 4))
    sigma = np.sqrt(np.diag(covariance))
    require((sigma > 1e-7 * np.abs(points).max(axis=1)).all(), "one of its columns is constant.")
    ends = [
        _find_bounds(x, weights, s, scale * s, b)
        for x, s, b in zip(points, sigma, bounds, strict=True)
    ]
    low, high = np.array([[position for position, _ in pair] for pair in ends]).T
    nodes = _NODE_COUNTS[axes]
    step = (high - low) / (nodes - 1)
    box = list(zip(low - step / 2, high + step / 2, strict=True))
    counts = np.histogramdd(points.T, nodes, box, weights=weights)[0]

    extent = np.minimum(np.ceil(_KERNEL_EXTENT * scale * sigma / step), nodes)
    offsets = np.stack(np.meshgrid(*(np.arange(-r, r + 1) for r in extent), indexing="ij"), axis=-1)
    # In cells. No direction may be narrower than the grid can show.
    precision = np.linalg.inv(scale**2 * covariance / np.outer(step, step) + 0.25 * np.eye(axes))
    kernel = np.exp(-0.5 * np.sum(offsets @ precision * offsets, axis=-1))
    smooth = _build_convolution(kernel, nodes)
    inside = smooth(_compute_node_weights(counts.shape))

    def convolve(values: np.ndarray) -> np.ndarray:
        return np.maximum(smooth(values), 0) / inside

    first = convolve(counts)
    values = first * convolve(counts / (first + 1e-9 * first.max()))
    edges = [
        (axis, position) for axis, pair in enumerate(ends) for position, is_hard in pair if is_hard
    ]
    return _normalize_pdf(values, low, high), edges


def interpolate_pdf(points: np.ndarray, values: np.ndarray) -> GriddedPdf:
    """From a value at every node of a grid, in any order and at any spacing."""
    from scipy.interpolate import RegularGridInterpolator

    axes, index = zip(*(np.unique(x, return_inverse=True) for x in points), strict=True)
    shape = tuple(map(len, axes))
    require(
        min(shape) > 2
        and math.prod(shape) == len(values) == len(np.unique(np.ravel_multi_index(index, shape))),
        f"its {len(values):,} rows do not fill a grid of their {shape[0]:,} masses and "
        f"{shape[1]:,} radii. If they are samples, give the kind samples.",
    )
    require(
        values.max() > 0 and values.min() > -1e-3 * values.max(),
        "its values must be a density or a likelihood, not negative and not a logarithm.",
    )
    table = np.empty(shape)
    table[index] = np.maximum(values, 0)
    low, high = points.min(axis=1), points.max(axis=1)
    node_counts = [
        round(min(np.ptp(x) / np.diff(x).min(), max(1000, len(x) - 1))) + 1 for x in axes
    ]
    nodes = np.meshgrid(*map(np.linspace, low, high, node_counts), indexing="ij")
    return _normalize_pdf(RegularGridInterpolator(axes, table)(tuple(nodes)), low, high)
