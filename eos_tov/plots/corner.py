"""Any quantities of fits against each other, drawn by corner.py (Foreman-Mackey 2016)."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.transforms import Bbox, BboxTransformTo

from eos_tov.errors import require
from eos_tov.plots import overlays
from eos_tov.plots.bands import build_level_entries, compute_shades
from eos_tov.plots.corner_layout import arrange_corner, compute_ranges, format_axis_label
from eos_tov.plots.layout import LegendEntries
from eos_tov.plots.overlays import StyledEos, StyledFit
from eos_tov.plots.style import JournalFigure, apply_style
from eos_tov.results.definitions import define_quantity
from eos_tov.results.quantities import QUANTITIES, resolve_quantities
from eos_tov.results.result import FitResult
from eos_tov.solver.sequences import solve_sequences

_MAX_QUANTITIES = 12
_MIN_CONTOUR_SAMPLES = 100  # fewer are drawn as points


def _draw_contours(axes: Axes, fit: StyledFit, pair: np.ndarray, ranges: np.ndarray) -> None:
    """Of the samples that have both values. A tight correlation gets finer bins, lest it blur."""
    from corner import hist2d

    pair, shades = pair[:, np.isfinite(pair).all(axis=0)], compute_shades(fit)
    with np.errstate(invalid="ignore", divide="ignore"):  # a constant has no correlation
        refinement = np.fmax(1 - np.nan_to_num(np.corrcoef(pair)[0, 1]) ** 2, 0.02) ** (-1 / 3)
    earlier = len(axes.collections)
    hist2d(
        *pair,
        ax=axes,
        bins=round(refinement * np.clip(10 * pair.shape[1] ** (1 / 6), 20, 60)),
        range=ranges.tolist(),
        color=fit.color,
        smooth=1.1,
        levels=[level / 100 for level in fit.levels],
        plot_density=False,
        plot_datapoints=False,
        fill_contours=True,
        no_fill_contours=True,
        quiet=True,
        contourf_kwargs={"colors": ["none", *shades], "antialiased": True},
        contour_kwargs={"linestyles": [fit.edge_style], "linewidths": [0.8, 0][: len(shades)]},
    )
    # corner.py extends contours past the last bin, which may be a hard edge of the prior.
    box = BboxTransformTo(Bbox(ranges.T)) + axes.transData
    for contours in axes.collections[earlier:]:
        contours.set_clip_path(Path.unit_rectangle(), box)


def _draw_fit(grid: np.ndarray, fit: StyledFit, table: np.ndarray, labels: list[str]) -> None:
    """Each fit is binned on its own range, so that a narrow one stays resolved beside a prior."""
    from corner import corner

    ranges, count = compute_ranges(table, constant_width=1e-4), table.shape[1]
    if count >= _MIN_CONTOUR_SAMPLES:  # first, since hist2d resets the ticks
        for column, row in combinations(range(len(table)), 2):
            _draw_contours(grid[row, column], fit, table[[column, row]], ranges[[column, row]])
    line = {"color": fit.color, "linestyle": fit.edge_style, "linewidth": 1.0}
    corner(
        # corner.py refuses fewer samples than quantities.
        np.pad(table.T, ((0, len(table)), (0, 0)), constant_values=np.nan),
        fig=grid[0, 0].figure,
        bins=int(np.clip(2.5 * count ** (1 / 3), 6, 60)),
        range=ranges.tolist(),
        color=fit.color,
        labels=labels,
        label_kwargs={"linespacing": 1.0},
        plot_density=False,
        plot_contours=False,
        plot_datapoints=count < _MIN_CONTOUR_SAMPLES,
        max_n_ticks=4,
        hist_kwargs={"density": True, **line},
        data_kwargs={"alpha": 0.8, "ms": 2.5},
    )


def _draw_fixed_eos(
    grid: np.ndarray, fixed: StyledEos, keys: Sequence[str], min_mass: float
) -> LegendEntries:
    """A fixed EoS has no value of a prior's parameter."""
    quantities = [define_quantity(key) for key in keys]
    lightest = min([min_mass, *(x.mass for x in quantities if x and x.mass)])
    sequences = solve_sequences(fixed.eos, min_mass=lightest, rtol=1e-6)
    values = [x.compute(sequences)[0] if x else np.nan for x in quantities]
    # corner.overplot_lines fails for a single quantity.
    style: dict[str, Any] = fixed.line | {"lw": 0.7}
    for index in np.flatnonzero(np.isfinite(values)):
        for axes in grid[index:, index]:
            axes.axvline(values[index], **style)
        for axes in grid[index, :index]:
            axes.axhline(values[index], **style)
    return {fixed.name: Line2D([], [], **style)} if np.isfinite(values).any() else {}


def _has_majority(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).mean() > 0.5)


def _resolve_keys(given: str | Iterable[str] | None, fits: Sequence[StyledFit]) -> list[str]:
    if given is None:
        stored = [fit.result.members.quantities for fit in fits]
        return [x.key for x in QUANTITIES if all(_has_majority(one[x.name]) for one in stored)]
    keys = [given] if isinstance(given, str) else list(given)
    require(
        1 <= len(keys) <= _MAX_QUANTITIES,
        f"`quantities` takes 1 to {_MAX_QUANTITIES} names, not {len(keys)}.",
    )
    return keys


def plot_corner(
    results: Sequence[FitResult],
    labels: Sequence[str] | None = None,
    *,
    quantities: str | Iterable[str] | None = None,
    eos: overlays.EosOptions = (),
    truth: overlays.EosOption | None = None,
    interval: float | None = None,
) -> Figure:
    """Histograms under each fit's median and interval, and the contours of each pair.

    `quantities` names any quantities or parameters of the prior, by default the key figures. The
    other options are those of `plot_fits`.
    """
    fits = overlays.resolve_fits(results, labels, interval)
    fixed, keys = overlays.resolve_fixed_eos(eos, truth), _resolve_keys(quantities, fits)
    resolved = [resolve_quantities(fit.result, keys) for fit in fits]
    for fit, samples in zip(fits, resolved, strict=True):
        for x in samples:
            require(
                _has_majority(x.values),
                f"only {np.isfinite(x.values).mean():.0%} of the samples of {fit.name} have "
                f"{x.key}, and an interval needs over half.",
            )
    tables = [np.array([x.values for x in samples]) for samples in resolved]
    axis_labels = [format_axis_label(x.plot_label) for x in resolved[0]]
    with apply_style():
        grid = (figure := JournalFigure()).subplots(len(keys), len(keys), squeeze=False)
        for fit, table in sorted(zip(fits, tables, strict=True), key=lambda x: -x[0].is_background):
            _draw_fit(grid, fit, table, axis_labels)
        entries: LegendEntries = {}
        for fit in fits:
            entries |= build_level_entries(fit)
        for model in fixed:
            entries |= _draw_fixed_eos(grid, model, keys, fits[0].result.settings.min_mass)
        arrange_corner(figure, grid, fits, tables, entries)
    return figure
