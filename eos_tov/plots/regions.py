"""Outlines of credible regions, and error bars, each set of them as one artist."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from eos_tov.observations.model import Observation
from eos_tov.observations.pdf import GriddedPdf
from eos_tov.plots.style import compute_contour_levels

_ONE_SIGMA = 0.6827
REGION_SIGMAS = float(np.sqrt(-2 * np.log(1 - _ONE_SIGMA)))  # hold that much in two dimensions
_GAP = np.full((1, 2), np.nan)


def plot_polylines(axes: Axes, polylines: Iterable[np.ndarray], **style: Any) -> Line2D:
    """(points, 2) arrays as one line with gaps, which draws far faster than a line for each."""
    points = np.concatenate([_GAP, *(part for line in polylines for part in (line, _GAP))])
    return axes.plot(*points.T, **style)[0]


@contextmanager
def keep_limits(axes: Axes) -> Iterator[None]:
    """What is drawn within the block does not extend the axes."""
    limits = axes.dataLim.frozen()
    yield
    axes.dataLim = limits


def build_ellipse(sigmas: float, correlation: float) -> np.ndarray:
    """(points, 2): a contour of two correlated unit Gaussians."""
    angle = np.linspace(0, 2 * np.pi, 121)
    return sigmas * np.cos(np.c_[angle, angle - np.arccos(np.clip(correlation, -1, 1))])


def trace_region(row: Observation, density: GriddedPdf | None) -> list[np.ndarray]:
    """The outlines in (R, M) of the 68% region, as the likelihood has it."""
    if density is None:
        unit = build_ellipse(REGION_SIGMAS, row.correlation)
        center, minus, plus = np.array([row[4:7], row[1:4]], float).T
        return [center + unit * np.where(unit < 0, minus, plus)]
    from contourpy import contour_generator

    (level,), (mass, radius) = compute_contour_levels(density.values, [_ONE_SIGMA]), density.axes
    # Zeros around the grid close a region that reaches its edge.
    radius, mass, values = np.pad(radius, 1, "edge"), np.pad(mass, 1, "edge"), density.values
    generator = contour_generator(radius, mass, np.pad(values, 1), line_type="Separate")
    return [np.asarray(line) for line in generator.lines(level)]


def build_error_bars(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(bars, 2, 2) segments, from rows of (value, minus, plus)."""
    x_ends, y_ends = (v[:, :1] + v[:, 1:] * (-1, 1) for v in (x, y))
    horizontal, vertical = np.dstack([x_ends, y[:, [0, 0]]]), np.dstack([x[:, [0, 0]], y_ends])
    return np.concatenate([horizontal, vertical])
