"""The ranges, ticks and letters of the panels, once everything is drawn."""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, NullLocator

from eos_tov.plots.layout import LegendEntries
from eos_tov.plots.panels import DENSITY_LABEL, PANELS
from eos_tov.plots.sources import MARKED_AS_DATA
from eos_tov.results.result import FitResult
from eos_tov.units import SATURATION_DENSITY

_MIN_PRESSURE, _MIN_LAMBDA = 0.3, 1.0  # self-bound matter reaches P = 0, and noisy data Lambda = 0
_MAX_RADIUS_FACTOR = 1.3


def _format_log_tick(value: float, _: object) -> str:
    if value < 1e4:
        return f"{value:g}"
    mantissa, exponent = f"{value:.0e}".split("e")
    factor = "" if mantissa == "1" else mantissa + r"{\cdot}"
    return f"${factor}10^{{{int(exponent)}}}$"


def set_ticks(axes: Axes, *, has_minor: bool) -> None:
    """Few ticks, with plain labels: each tick, and each label in mathtext, takes milliseconds."""
    for axis in axes.xaxis, axes.yaxis:
        if axis.get_scale() == "linear":
            axis.set_major_locator(MaxNLocator(6 if axis is axes.xaxis else 7, steps=[1, 2, 5, 10]))
            continue
        decades = np.ptp(np.log10(axis.get_view_interval()))
        multiples = (1, 2, 3, 5) if decades < 1.15 else (1, 2, 5) if decades < 1.6 else (1, 3)
        axis.set_major_locator(LogLocator(subs=multiples if decades < 3 else (1,), numticks=12))
        axis.set_major_formatter(_format_log_tick)
        axis.set_minor_locator(LogLocator(subs=range(2, 10)) if has_minor else NullLocator())
        axis.set_minor_formatter(NullFormatter())


def _limit_radius(axes: Axes, results: Sequence[FitResult]) -> None:
    """The lightest stars can be very large. Every measured radius stays in view."""
    radii = [np.nan_to_num(x.all_members.radius[:200]) for x in results]
    limits = [_MAX_RADIUS_FACTOR * np.quantile(x[x > 0], 0.9) for x in radii if x.any()]
    rows = (row for result in results for row in result.observations.rows)
    measured = [x.radius + 2 * (x.radius_err_plus or 0) for x in rows if x.radius is not None]
    axes.set_xlim(right=min(axes.get_xlim()[1], max(limits + measured, default=np.inf)))


def _mark_points_below(axes: Axes) -> LegendEntries:
    """A noisy Lambda can be negative, and so off a logarithmic axis."""
    entries: LegendEntries = {}
    for line in [x for x in axes.lines if x.get_gid() == MARKED_AS_DATA]:
        x, y = np.transpose(line.get_xydata())
        if (is_below := y < axes.get_ylim()[0]).any():
            style: dict[str, Any] = {"color": line.get_color(), "markersize": 4, "mew": 0}
            (entries["value below the axis"],) = axes.plot(
                x[is_below],
                0 * y[is_below] + 0.02,
                "v",
                transform=axes.get_xaxis_transform(),
                **style,
            )
    return entries


def finish_axes(panels: Mapping[str, Axes], results: Sequence[FitResult]) -> LegendEntries:
    entries: LegendEntries = {}
    has_pqcd = any(result.observations.pqcd for result in results)
    for (name, axes), letter in zip(panels.items(), ascii_lowercase, strict=False):
        panel = PANELS[name]
        if "x" in panel.log_axes:
            axes.margins(x=0)
            if has_pqcd and name != "sound-speed":
                axes.set_xlim(right=1.15 * axes.get_xlim()[1])
        if name == "mass-radius":
            _limit_radius(axes, results)
            axes.set_ylim(top=axes.get_ylim()[1] + 0.08 * np.ptp(axes.get_ylim()))  # for the letter
        elif name == "sound-speed":
            density = np.concatenate([x.density for x in results]) / SATURATION_DENSITY
            axes.set(xlim=(density.min(), density.max()), ylim=(0, max(1.0, axes.dataLim.y1)))
        elif name == "mergers" and axes.dataLim.y0 > 0:  # no error bar reaches zero
            axes.set_yscale("log")
        elif "y" in panel.log_axes:
            floor = _MIN_LAMBDA if name == "tidal" else _MIN_PRESSURE
            axes.set_ylim(max(axes.get_ylim()[0], floor), max(axes.get_ylim()[1], 10 * floor))
            entries |= _mark_points_below(axes)
        set_ticks(axes, has_minor=len(panels) == 1)
        if len(panels) > 1:
            x, side = (0.96, "right") if panel.is_falling else (0.04, "left")
            axes.text(x, 0.96, f"({letter})", ha=side, va="top", transform=axes.transAxes, zorder=6)
    return entries


def shade_extrapolation(panels: Mapping[str, Axes], result: FitResult) -> LegendEntries:
    """From the median central density of the densest observed star."""
    if not (constrained := result.summary()["constrained_up_to_nsat"]):
        return {}
    start = constrained["median"]
    starts = {name: start for name in panels if PANELS[name].x_label == DENSITY_LABEL}
    if "pressure-energy" in panels:
        energy = np.median(np.nan_to_num(result.members.energy_density, nan=np.inf), axis=0)
        starts["pressure-energy"] = np.interp(start * SATURATION_DENSITY, result.density, energy)
    entries: LegendEntries = {}
    for name, x in starts.items():
        if x < (end := panels[name].get_xlim()[1]):
            panels[name].set_autoscalex_on(False)
            span = panels[name].axvspan(x, end, facecolor="#f8f1e0", linewidth=0, zorder=0)
            entries["denser than any observed star"] = span
    return entries
