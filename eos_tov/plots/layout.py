"""A fixed grid of panels above their legends. A layout engine would double the time of a save."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from eos_tov.plots.style import COLUMN_WIDTH, LEGEND_FONT_SIZE, PAGE_WIDTH, set_plain_labels

type LegendEntries = dict[str, Any]  # handles by label

# In inches: the margins of a panel, and the distances of its labels from its axes.
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.54, 0.1, 0.41, 0.08
_X_LABEL_OFFSET, _Y_LABEL_OFFSET = 0.2, 0.35
_ASPECT_RATIOS = {1: 0.86, 2: 0.74, 3: 0.9}  # of a panel with its margins, by column count
_EM = LEGEND_FONT_SIZE / 72
_LEGEND_STYLE: dict[str, Any] = {
    "handlelength": 2.2,
    "handletextpad": 0.5,
    "columnspacing": 1.2,
    "labelspacing": 0.3,
    "borderpad": 0,
    "borderaxespad": 0,
    "alignment": "left",
    "loc": "upper left",
}
_ENTRY_PADDING, _LINE_HEIGHT = 3.9 * _EM, 1.35 * _EM


def _estimate_glyph_width(glyph: str) -> float:
    if glyph in "mMW%" or not glyph.isascii():
        return 0.95
    return 0.33 if glyph in "fijlrt .,:-()/" else 0.72 if glyph.isupper() else 0.52


def estimate_text_width(label: str) -> float:
    """In inches, at the size of a legend. Measuring it would take a renderer."""
    return _EM * sum(map(_estimate_glyph_width, label))


def _wrap_label(label: str, width: float) -> str:
    excess = estimate_text_width(label) / (width - _ENTRY_PADDING)
    return label if excess <= 1 else textwrap.fill(label, int(len(label) / excess))


def _count_legend_columns(labels: Sequence[str], width: float) -> int:
    """The most that fit, of which the last needs no spacing. They fill as in np.array_split."""
    widths = np.array([estimate_text_width(label) for label in labels]) + _ENTRY_PADDING
    fitting = (
        count
        for count in range(len(labels), 1, -1)
        if sum(column.max() for column in np.array_split(widths, count)) <= width + _EM
    )
    return next(fitting, 1)


def add_legend(owner: Axes | Figure, entries: LegendEntries, title: str, **options: Any) -> None:
    handles, labels = list(entries.values()), list(entries)
    legend = owner.legend(handles, ["-"] * len(labels), title=title, **_LEGEND_STYLE | options)
    set_plain_labels(legend, labels)


def append_legend(
    figure: Figure,
    owner: Axes | Figure,
    entries: LegendEntries,
    title: str,
    origin: tuple[float, float],
    width: float,
) -> float:
    """At `origin`, in inches right of and below the top left corner. Gives the depth of its end."""
    indent, depth = origin
    if not entries:
        return depth
    entries = {_wrap_label(label, width - indent): x for label, x in entries.items()}
    count = _count_legend_columns(list(entries), width - indent)
    row_count = -(-len(entries) // count) + bool(title) + 1.5 * "".join(entries).count("\n")
    top_left = ScaledTranslation(0, 1, figure.transFigure)  # type: ignore[arg-type]
    transform = figure.dpi_scale_trans + top_left
    anchor = {"bbox_to_anchor": (indent, -depth), "bbox_transform": transform}
    add_legend(owner, entries, title, ncols=count, **anchor)
    return depth + _LINE_HEIGHT * row_count + 0.06


def arrange_panels(
    figure: Figure, model_entries: LegendEntries, data_entries: LegendEntries, data_title: str
) -> None:
    """Size the figure to a column for one panel, and else to a page."""
    panels = figure.axes
    column_count = {1: 1, 2: 2, 4: 2}.get(len(panels), 3)
    width = COLUMN_WIDTH if column_count == 1 else PAGE_WIDTH
    cell_width = width / column_count
    cell_height = cell_width * _ASPECT_RATIOS[column_count]
    height = cell_height * -(-len(panels) // column_count) + 0.04
    indent = 0.1 if column_count == 1 else _LEFT

    for owner, entries, title in (figure, model_entries, ""), (panels[0], data_entries, data_title):
        height = append_legend(figure, owner, entries, title, (indent, height), width)
    figure.set_size_inches(width, height)
    size = np.array([cell_width - _LEFT - _RIGHT, cell_height - _BOTTOM - _TOP])
    for index, axes in enumerate(panels):
        row, column = divmod(index, column_count)
        corner = column * cell_width + _LEFT, height - (row + 1) * cell_height + _BOTTOM
        axes.set_position(tuple(np.r_[corner, size] / (width, height, width, height)))
        axes.xaxis.set_label_coords(0.5, -_X_LABEL_OFFSET / size[1])
        axes.yaxis.set_label_coords(-_Y_LABEL_OFFSET / size[0], 0.5)
