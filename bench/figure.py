"""The figure of a benchmark."""

from itertools import groupby
from typing import Any

from matplotlib.axes import Axes

from eos_tov.bench.solver import OWN_SOLVER
from eos_tov.plots.style import COLORS, JournalFigure, add_plain_legend, apply_style

Rows = list[dict[str, Any]]


def _format_label(row: dict[str, Any]) -> str:
    if row["solver"] != OWN_SOLVER:
        return row["solver"]
    threads = row["threads"]
    return (
        f"{OWN_SOLVER}, {'GPU' if threads is None else f'{threads} thread' + 's' * (threads > 1)}"
    )


def _plot_work_precision(axes: Axes, rows: Rows, colors: dict[str, str]) -> None:
    for label, group in groupby(sorted(rows, key=_format_label), _format_label):
        complete = [row for row in group if None not in row["max_relative_error"].values()]
        errors = [max(row["max_relative_error"][k] for k in ("mass", "radius")) for row in complete]
        style = "o-" if label.startswith(OWN_SOLVER) else "s--"
        times = [row["us_per_star"] for row in complete]
        axes.loglog(errors, times, style, color=colors[label], label=label, markersize=4)
    axes.set(xlabel="Maximum relative error of M or R", ylabel="Time per star (µs)")


def _plot_speedups(axes: Axes, emulators: Rows) -> None:
    handles, labels = [], []
    for index, emulator in enumerate(emulators):
        for task, style in ("values", "o-"), ("gradients", "s--"):
            rows = [row for row in emulator["rows"] if row["task"] == task]
            points = [row["batch"] for row in rows], [row["speed_up"] for row in rows]
            handles += axes.loglog(*points, style, color=COLORS[index % len(COLORS)], markersize=4)
            labels.append(f"{emulator['name']}, {task}")
    axes.axhline(1, color="0.5", linewidth=0.8)
    axes.set(xlabel="EoSs in a batch", ylabel="Speed-up over the solver", title="Emulators")
    axes.set_ylim(top=axes.get_ylim()[1] * 10)  # leaves space for the legend
    add_plain_legend(axes, handles, labels, fontsize="small", loc="upper left")


def plot_benchmarks(report: dict[str, Any]) -> JournalFigure:
    """Work against precision on each workload, and the emulators' speed-ups."""
    with apply_style():
        return _draw_panels(report)


def _draw_panels(report: dict[str, Any]) -> JournalFigure:
    figure = JournalFigure(figsize=(10, 3.6), layout="constrained")
    *panels, speedup_axes = figure.subplots(1, len(report["solver"]) + 1)
    labels = dict.fromkeys(_format_label(row) for rows in report["solver"].values() for row in rows)
    colors = {label: (*COLORS, "black", "0.5")[index] for index, label in enumerate(labels)}
    for axes, (name, rows) in zip(panels, report["solver"].items(), strict=True):
        _plot_work_precision(axes, rows, colors)
        axes.set_title(name.capitalize())
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=len(labels), frameon=False)
    _plot_speedups(speedup_axes, report["emulators"])
    return figure
