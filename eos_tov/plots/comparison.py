"""The figure of a comparison: a row for each model, from the highest evidence down."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from eos_tov.comparison.result import Comparison
from eos_tov.digits import format_log_estimate, format_with_error
from eos_tov.plots.layout import append_legend, estimate_text_width
from eos_tov.plots.style import COLORS, PAGE_WIDTH, JournalFigure, apply_style, shorten_name
from eos_tov.results.quantities import QUANTITIES, Quantity

_KIND_COLORS = {"prior": COLORS[0], "tables": COLORS[2], "eos": COLORS[1]}
_MAX_COLUMNS = 12  # of contributions; the terms that discriminate least are summed
_COLOR_RANGE = 3.0  # in ln Z
_MAX_LABEL_LENGTH = 26
_KIND_LABELS = {"prior": "prior", "tables": "set of tables", "eos": "fixed EoS"}
_ROW_HEIGHT, _GAP, _LABEL_PADDING = 0.24, 0.22, 0.14  # inches


def _draw_bayes_factors(axes: Axes, comparison: Comparison) -> None:
    models, lowest = comparison.ranked, -1.0
    for row, model in enumerate(models):
        factor = comparison.compute_log_bayes_factor(model.name, models[0].name)
        label = model.status.replace("_", " ")
        if factor is not None:
            color, bar = _KIND_COLORS[model.kind], {"linewidth": 0.8}
            axes.barh(row, factor.value, 0.55, xerr=factor.error, color=color, error_kw=bar)
            label = (
                format_with_error(*factor).replace("+-", "±").replace("-", "−")
                if row
                else "reference"
            )
            lowest = min(lowest, factor.value - factor.error)
        axes.annotate(label, (0, row), (4, 0), textcoords="offset points", va="center", fontsize=8)
    if lowest < -20:
        axes.set_xscale("symlog", linthresh=1)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.set(xlim=(1.1 * lowest, 0), xlabel="ln Bayes factor")


def _draw_intervals(axes: Axes, comparison: Comparison, quantity: Quantity) -> None:
    for row, model in enumerate(comparison.ranked):
        if interval := model.figures.get(quantity.key):
            color = _KIND_COLORS[model.kind]
            axes.plot([interval["lower"], interval["upper"]], [row, row], color=color)
            axes.plot(
                interval["median"], row, "D" if model.kind == "eos" else "o", color=color, ms=4
            )
        elif model.status != "ok":
            style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8, "color": "0.4"}
            status = model.status.replace("_", " ").replace(" ess", " ESS")
            axes.text(0.5, row, status, transform=axes.get_yaxis_transform(), **style)
    axes.set(xlabel=f"{quantity.plot_label}, {comparison.settings.interval:g}%")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="x", color="0.9", linewidth=0.5)


def _tabulate_differences(comparison: Comparison) -> tuple[list[str], np.ndarray]:
    """Column labels, and (models, columns, 2) values and errors, less those of the first model."""
    missing, labels = (np.nan, np.nan), list(comparison.terms)
    parts = np.array(
        [
            [*(x.contributions.get(term, missing) for term in labels), x.occam_penalty or missing]
            for x in comparison.ranked
        ]
    )
    values, variances = parts[..., 0] - parts[0, :, 0], parts[..., 1] ** 2 + parts[0, :, 1] ** 2
    if len(labels) > _MAX_COLUMNS:
        order = np.argsort(-np.nan_to_num(np.abs(values[:, :-1])).max(axis=0), kind="stable")
        kept, rest = np.sort(order[: _MAX_COLUMNS - 1]), order[_MAX_COLUMNS - 1 :]
        values, variances = (
            np.column_stack([x[:, kept], x[:, rest].sum(axis=1), x[:, -1]])
            for x in (values, variances)
        )
        labels = [*(labels[index] for index in kept), f"{len(rest)} others"]
    return [*labels, "Occam penalty"], np.stack([values, np.sqrt(variances)], axis=-1)


def _draw_contributions(axes: Axes, comparison: Comparison, width: float) -> float:
    """Gives the height of the column labels. Both that and `width` are in inches."""
    labels, cells = _tabulate_differences(comparison)
    norm = Normalize(-_COLOR_RANGE, _COLOR_RANGE)
    edges = (np.arange(count + 1) - 0.5 for count in cells.shape[1::-1])
    axes.pcolormesh(*edges, cells[..., 0], cmap="RdBu", norm=norm, edgecolor="white", lw=0.5)
    for row, column in np.argwhere(np.isfinite(cells[..., 0])):
        value, error = cells[row, column]
        color = "white" if abs(value) > 0.6 * _COLOR_RANGE else "black"
        text = format_log_estimate(value, error).replace("-", "−") if row else "0"
        axes.text(column, row, text, ha="center", va="center", color=color, fontsize=8)
    labels = [shorten_name(label, _MAX_LABEL_LENGTH) for label in labels]
    label_width = max(map(estimate_text_width, labels))
    is_slanted = label_width > 1.05 * width / len(labels)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(
        range(len(labels)), labels, parse_math=False, size=8, **slant if is_slanted else {}
    )
    axes.tick_params(length=0)
    title = "Contributions to the ln Bayes factor (red: against the model; blue: for it)"
    axes.set_title(title, loc="left", pad=4)
    return 0.2 + is_slanted * label_width / 2


def _build_legend_entries(comparison: Comparison) -> dict[str, Any]:
    kinds = {model.kind for model in comparison.models}
    entries: dict[str, Any] = {
        label: Patch(color=_KIND_COLORS[kind], linewidth=0)
        for kind, label in _KIND_LABELS.items()
        if kind in kinds
    }
    if omitted := ", ".join(term.name for term in comparison.omitted_terms):
        entries[f"Left out for all models: {omitted}"] = Line2D([], [], linestyle="")
    return entries


def plot_comparison(comparison: Comparison) -> Figure:
    """Bayes factors, the intervals of R1.4 and Mmax, and each term's contribution."""
    models = comparison.ranked
    names = [shorten_name(model.name, _MAX_LABEL_LENGTH) for model in models]
    left = max(0.6, 9 / 8 * max(map(estimate_text_width, names))) + _LABEL_PADDING
    width, panel_height = PAGE_WIDTH - left - 0.12, _ROW_HEIGHT * max(len(models), 2)
    with apply_style():
        figure = JournalFigure()
        factors, *intervals = (figure.add_axes((0, 0, 1, 1)) for _ in range(3))
        _draw_bayes_factors(factors, comparison)
        for axes, quantity in zip(intervals, QUANTITIES, strict=False):
            _draw_intervals(axes, comparison, quantity)
        # The left edge, the width and the depth of the top of each panel.
        third = (width - 0.55 - 2 * _GAP) / 3
        boxes = [(left + x, third, 0.08) for x in (0, width - 2 * third - _GAP, width - third)]
        height = 0.08 + panel_height + 0.45
        if len(models) > 1 and models[0].occam_penalty is not None:
            boxes.append((left, width, height + 0.22))
            label_height = _draw_contributions(figure.add_axes((0, 0, 1, 1)), comparison, width)
            height += 0.22 + panel_height + label_height + 0.04
        entries = _build_legend_entries(comparison)
        height = append_legend(figure, figure, entries, "", (left, height), PAGE_WIDTH)
        figure.set_size_inches(PAGE_WIDTH, height)
        for axes, (x, size, depth) in zip(figure.axes, boxes, strict=True):
            bottom = height - depth - panel_height
            axes.set_position(
                (x / PAGE_WIDTH, bottom / height, size / PAGE_WIDTH, panel_height / height)
            )
            axes.set_yticks(
                *(range(len(names)), names) if x == left else ([], []), parse_math=False
            )
            axes.set_ylim(len(models) - 0.5, -0.5)
            axes.tick_params(axis="y", length=0)
    return figure
