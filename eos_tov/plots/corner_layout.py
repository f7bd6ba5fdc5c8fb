"""The ranges, quoted intervals and legend of a corner plot."""

import re
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from eos_tov.digits import format_interval
from eos_tov.plots.layout import LegendEntries, add_legend, append_legend
from eos_tov.plots.overlays import StyledFit
from eos_tov.plots.style import COLUMN_WIDTH, PAGE_WIDTH
from eos_tov.results.intervals import summarize_samples

_TAIL = 0.001  # of the samples at each end, which do not extend the axes
_MIN_COMPLETE = 0.995  # a smaller fraction of samples with a value is stated
# In inches.
_MARGIN, _PADDING, _LABEL_OFFSET, _TITLE_HEIGHT, _MIN_PANEL_SIZE = 0.74, 0.08, 0.38, 0.19, 1.2


def _format_quote(values: np.ndarray, fit: StyledFit) -> str:
    """With the digits of a report, which the Monte Carlo errors support."""
    ess, rule = fit.result.effective_sample_size, fit.result.settings.quantile_rule
    median, minus, plus = format_interval(summarize_samples(values, ess, fit.levels[0], rule) or {})
    text = f"${median}^{{+{plus}}}_{{-{minus}}}$" if float(minus) or float(plus) else f"${median}$"
    fraction = np.isfinite(values).mean()
    return text if fraction >= _MIN_COMPLETE else f"{text} [{fraction:.0%}]"


def format_axis_label(label: str) -> str:
    """A parameter's name can be long, so its unit takes a second line."""
    name, separator, unit = label.partition(" (")
    if "$" in label or not separator:
        return label
    unit = re.sub(r"\^(-?\d+)", r"$^{\1}$", unit)
    return f"{name}\n({unit}"


def compute_ranges(table: np.ndarray, *, constant_width: float) -> np.ndarray:
    """(quantities, 2), with room for smoothing except at a hard edge, where samples are dense.

    That of a constant is `constant_width` of its size to each side.
    """
    ends = np.nanquantile(table, [_TAIL, 1 - _TAIL], axis=1).T
    span, size = np.ptp(ends, axis=1)[:, None], np.where(ends == 0, 1, np.abs(ends))
    is_near_end = np.abs(table[:, None] - ends[..., None]) < 0.04 * span[..., None]
    padding = np.where(is_near_end.mean(axis=2) > 0.025, 0, 0.12 * span)
    padded = ends + np.where(span > 1e-6 * size, padding, constant_width * size) * (-1, 1)
    return np.where(ends[:, :1] > 0, np.maximum(padded, 0), padded)


def _set_shared_limits(grid: np.ndarray, tables: Sequence[np.ndarray]) -> None:
    """Wide enough for all `tables`, and for the line of each fixed EoS."""
    ranges = np.array([compute_ranges(table, constant_width=0.1) for table in tables])
    for index, axes in enumerate(grid.diagonal()):
        ends = [*ranges[:, index].ravel(), *(line.get_xdata()[0] for line in axes.lines)]
        limits = min(ends) - 0.03 * np.ptp(ends), max(ends) + 0.03 * np.ptp(ends)
        for panel in grid[index:, index]:
            panel.set_xlim(limits)
        for panel in grid[index, :index]:
            panel.set_ylim(limits)
        axes.set_ylim(0, 1.1 * axes.dataLim.y1)


def arrange_corner(
    figure: Figure,
    grid: np.ndarray,
    fits: Sequence[StyledFit],
    tables: Sequence[np.ndarray],
    entries: LegendEntries,
) -> None:
    """Up to two quantities have the width of a column, and more that of a page or above."""
    count, is_column = len(grid), len(grid) <= 2
    width = COLUMN_WIDTH if is_column else max(PAGE_WIDTH, _MARGIN + count * _MIN_PANEL_SIZE)
    side, top = width - _MARGIN - _PADDING, _PADDING + _TITLE_HEIGHT * len(fits)
    height = bottom_edge = top + side + _MARGIN
    title = f"Quoted: median and {fits[0].levels[0]:g}% interval"
    if any((np.isfinite(table).mean(axis=1) < _MIN_COMPLETE).any() for table in tables):
        entries = entries | {"[%]: the samples that have a value": Line2D([], [], linestyle="")}
    if is_column:
        height = append_legend(figure, figure, entries, title, (0.1, height), width)
    else:
        add_legend(figure, entries, title, loc="upper right", bbox_to_anchor=(0.98, 0.98))
    figure.set_size_inches(width, height)
    bottom = height - bottom_edge + _MARGIN
    figure.subplots_adjust(_MARGIN / width, bottom / height, 1 - _PADDING / width, 1 - top / height)
    _set_shared_limits(
        grid, [x for fit, x in zip(fits, tables, strict=True) if not fit.is_background]
    )
    panel_size = grid[0, 0].get_position().width * width
    for index, axes in enumerate(grid.diagonal()):
        grid[-1, index].xaxis.set_label_coords(0.5, -_LABEL_OFFSET / panel_size)
        grid[index, 0].yaxis.set_label_coords(-_LABEL_OFFSET / panel_size, 0.5)
        for row, (fit, table) in enumerate(reversed(list(zip(fits, tables, strict=True)))):
            position = offset_copy(axes.transAxes, figure, y=0.08 + row * _TITLE_HEIGHT)
            color = "black" if len(fits) == 1 else fit.color
            text = _format_quote(table[index], fit)
            axes.text(0.5, 1, text, ha="center", color=color, transform=position)
