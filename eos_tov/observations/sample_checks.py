"""Refuses rows that are not samples of one posterior: outliers, contours and pooled groups."""

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.observations.pdf import TAIL_FRACTION, compute_quantiles

# In spans of the central 98%: a heavy tail, an outlier, and one that does harm even if it is light.
_TAIL_SPANS, _OUTLIER_SPANS, _HARMFUL_SPANS = 1.2, 3.0, 20.0
_MIN_TAIL_SAMPLES = 5
_MAX_GAP = 3.0  # the ratio of two successive distances from the median, within a tail
_MAX_CONTOUR_LENGTH = 60.0  # in sigmas; one ellipse has 9


def check_outliers(name: str, values: np.ndarray, weights: np.ndarray, maximum: float) -> None:
    """One row of totals, or a lost decimal point, would widen the kernel until no data are left.

    Samples that pile up at a prior's edge, or leave a long tail beside it, are many or contiguous.
    """
    subset = slice(None, None, 1 + len(values) // 100_000 if np.ptp(weights) == 0 else 1)
    low, median, high = compute_quantiles(values[subset], weights[subset], [0.01, 0.5, 0.99])
    distance = np.abs(values - median) / max(high - low, 1e-300)
    is_outlier = (values < 0) | (values > maximum)
    for side in (values < median, values > median):
        tail = np.flatnonzero(side & (distance > _TAIL_SPANS) & ~is_outlier & (weights > 0))
        if len(np.unique(values[tail])) >= _MIN_TAIL_SAMPLES or (
            len(tail) >= 2 * _MIN_TAIL_SAMPLES and values[tail].min() > 0
        ):
            continue
        tail = tail[np.argsort(distance[tail])]
        previous = np.append(_OUTLIER_SPANS / _MAX_GAP, distance[tail[:-1]])
        is_outlier[tail] = np.logical_or.accumulate(
            distance[tail] > _MAX_GAP * previous[: len(tail)]
        )
    rows = np.flatnonzero(is_outlier)
    harm = weights[rows] / weights.sum() * np.clip(distance[rows] / _HARMFUL_SPANS, 1, 1e9) ** 2
    if low < high and harm.sum() > TAIL_FRACTION:
        row = rows[harm.argmax()]
        raise InputError(
            f"sample {row + 1:,} is an outlier: {name}={values[row]:.6g}, where the median is "
            f"{median:.4g}. Remove rows of totals and placeholders, and correct typing errors."
        )


def check_not_contour(points: np.ndarray, weights: np.ndarray) -> None:
    """Successive points of a curve keep their direction, and those of an ellipse their distance."""
    if weights.min() < weights.max() or points.shape[1] < 8:
        return
    covariance = np.cov(points := points[:, :: 1 + points.shape[1] // 20_000])
    if not np.linalg.det(covariance) > 1e-12 * covariance[0, 0] * covariance[1, 1]:
        return
    whitened = np.linalg.solve(
        np.linalg.cholesky(covariance), points - points.mean(1, keepdims=True)
    )
    steps = np.diff(whitened)
    lengths = np.hypot(*steps)
    directions = steps[:, lengths > 0] / lengths[lengths > 0]
    cosines = (directions[:, 1:] * directions[:, :-1]).sum(axis=0)
    is_curve = len(cosines) > 4 and np.median(cosines) > 0.8 and lengths.sum() < _MAX_CONTOUR_LENGTH
    radii = np.hypot(*whitened)
    require(
        not is_curve and radii.std() > 0.1 * radii.mean(),
        "its points lie on a curve, such as a contour, and are not samples. Give the samples, or "
        "a mass and a radius with their errors.",
    )


def differs_by_group(labels: np.ndarray, columns: list[np.ndarray]) -> bool:
    """Whether the labels explain more variance than chance would. Those of chains do not."""
    names, index = np.unique(labels, return_inverse=True)
    counts = np.bincount(index)
    for values in (np.nan_to_num(x - np.nanmean(x)) for x in columns):
        explained = (np.bincount(index, values) ** 2 / counts).sum()
        if explained > max(0.1, 10 * len(names) / len(labels)) * (values @ values):
            return True
    return False
