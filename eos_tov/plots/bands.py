"""The credible bands of a fit in one panel, and the paper's Gaussians."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from eos_tov.plots.layout import LegendEntries
from eos_tov.plots.overlays import StyledFit
from eos_tov.plots.regions import build_ellipse, keep_limits, plot_polylines
from eos_tov.results.bands import ELLIPSE_SIGMAS, Band, compute_star_ellipses

_MINORITY_STRENGTH = 0.4
_GAUSSIAN_MEAN: dict[str, Any] = {"color": "#002b45", "linestyle": (0, (2, 1)), "linewidth": 0.9}
_GAUSSIAN_EDGE: dict[str, Any] = {"color": "#002b45", "linewidth": 0.4}


def _mix_shade(color: str, strength: float, *, is_opaque: bool) -> Any:
    rgb = np.array(to_rgb(color))
    return (*(1 - strength * (1 - rgb)), 1.0) if is_opaque else (*rgb, strength)


def compute_shades(fit: StyledFit, strength: float = 1.0) -> list[Any]:
    """RGBA for each level. Opaque unless posteriors overlap, so that it matches the legend."""
    is_opaque = fit.is_single or fit.is_background
    outer = 0.22 if fit.is_single else 0.16 if fit.is_background else 0.11
    layers = [outer, 0.46][: len(fit.levels)]
    return [_mix_shade(fit.color, strength * x, is_opaque=is_opaque) for x in layers]


def build_level_entries(fit: StyledFit) -> LegendEntries:
    edges: list[Any] = [
        {"edgecolor": fit.color, "linestyle": fit.edge_style, "linewidth": 0.8},
        {"lw": 0},
    ]
    return {
        f"{fit.name} ({level:g}%)": Patch(facecolor=shade, **edge)
        for level, shade, edge in zip(fit.levels, compute_shades(fit), edges, strict=False)
    }


def _draw_rows(
    axes: Axes, band: Band, rows: np.ndarray, fit: StyledFit, strength: float, is_transposed: bool
) -> None:
    fill, order = (axes.fill_betweenx, -1) if is_transposed else (axes.fill_between, 1)
    x, zorder = np.where(rows, band.x, np.nan), 1.0 if fit.is_background else 2.0
    for level, shade in zip(fit.levels, compute_shades(fit, strength), strict=True):
        fill(x, *band.intervals[level], facecolor=shade, linewidth=0, zorder=zorder)
    style: dict[str, Any] = {
        "color": fit.color,
        "alpha": strength,
        "zorder": 2.4 if fit.is_background else 2.5,
    }
    edges = [np.c_[x, edge][:, ::order] for edge in band.intervals[fit.levels[0]]]
    width = 0.5 if fit.is_single or fit.is_background else 1.0
    plot_polylines(axes, edges, linestyle=fit.edge_style, linewidth=width, **style)
    if fit.is_single:
        axes.plot(*(x, band.median)[::order], **style)


def draw_band(axes: Axes, band: Band, fit: StyledFit, *, is_transposed: bool) -> LegendEntries:
    """Paler where under half of the members have a value. Of a prior, that part may be cut off."""
    if (is_majority := band.fraction >= 0.5).any():
        _draw_rows(axes, band, is_majority, fit, 1.0, is_transposed)
    if not is_majority.all():
        with keep_limits(axes) if fit.is_background else nullcontext():
            with_neighbors = np.convolve(~is_majority, [1, 1, 1])[1:-1] > 0  # so that both join
            _draw_rows(axes, band, with_neighbors, fit, _MINORITY_STRENGTH, is_transposed)
    median = {"median": Line2D([], [], color=fit.color)} if fit.is_single else {}
    return build_level_entries(fit) | median


def build_minority_entry(color: str) -> LegendEntries:
    shade = _mix_shade(color, 0.2 * _MINORITY_STRENGTH, is_opaque=True)
    handle = Patch(facecolor=shade, edgecolor=(color, _MINORITY_STRENGTH), linewidth=0.5)
    return {"paler: under half of the samples": handle}


def draw_gaussian_band(axes: Axes, x: np.ndarray, rows: np.ndarray) -> LegendEntries:
    """The mean and both edges, of which the lower may be negative."""
    with keep_limits(axes):
        return {
            "mean": axes.plot(x, rows[0], zorder=3, **_GAUSSIAN_MEAN)[0],
            "Gaussian 95%": axes.plot(x, rows[1:].T, zorder=3, **_GAUSSIAN_EDGE)[0],
        }


def draw_star_ellipses(axes: Axes, fit: StyledFit) -> LegendEntries:
    ellipses = compute_star_ellipses(fit.result)
    rows = np.transpose(ellipses)[ellipses.mass_msun_mean >= fit.result.settings.min_mass]
    outlines = [
        build_ellipse(ELLIPSE_SIGMAS, correlation) * (radius_sigma, mass_sigma) + (radius, mass)
        for _, mass, radius, mass_sigma, radius_sigma, correlation in rows
    ]
    return {
        "mean": axes.plot(rows[:, 2], rows[:, 1], zorder=3, **_GAUSSIAN_MEAN)[0],
        "Gaussian 95%": plot_polylines(axes, outlines, alpha=0.6, zorder=3, **_GAUSSIAN_EDGE),
    }
