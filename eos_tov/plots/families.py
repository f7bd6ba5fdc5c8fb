"""The figure of `solve`: mass and radius, Lambda and pressure, of one EoS or several."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from eos_tov.plots.layout import arrange_panels
from eos_tov.plots.limits import set_ticks
from eos_tov.plots.overlays import number_duplicates
from eos_tov.plots.panels import create_panels
from eos_tov.plots.style import COLORS, JournalFigure, apply_style, shorten_name
from eos_tov.solver.export import select_sequence_densities
from eos_tov.solver.family import Family
from eos_tov.solver.stars import solve_stars

_MIN_MASS_FRACTION = 0.2  # of the maximum mass: lighter stars lie outside the axes
_COLORS = (*COLORS, "black", "#882255", "#999933", "#8c8c8c")
_STYLES: dict[str, Any] = {"stable": "-", "stable, but acausal": "--", "unstable": ":"}


def _plot_curve(
    axes: Axes, x: np.ndarray, y: np.ndarray, style_index: np.ndarray, color: object
) -> None:
    """`style_index` indexes _STYLES for each interval between two points."""
    for index, style in enumerate(_STYLES.values()):
        edges = np.flatnonzero(np.diff(style_index == index, prepend=False, append=False))
        for start, stop in edges.reshape(-1, 2):
            axes.plot(x[start : stop + 1], y[start : stop + 1], style, color=color)


def _plot_family(panels: Sequence[Axes], family: Family, color: object) -> set[int]:
    eos, max_mass_star = family.eos, family.max_mass_star
    density = np.union1d(select_sequence_densities(family), min(eos.causal_limit, eos.max_density))
    density = density[density <= 1.25 * family.branches.heaviest.central_density[-1]]
    stars = solve_stars(eos, density, rtol=max(family.rtol, 1e-6))
    stars = stars.select(
        slice(np.argmax(stars.mass >= _MIN_MASS_FRACTION * max_mass_star.mass), None)
    )
    midpoints = 0.5 * (stars.central_density[1:] + stars.central_density[:-1])
    style_index = np.where(family.find_branch(midpoints) < 0, 2, midpoints > eos.causal_limit)
    _plot_curve(panels[0], stars.radius, stars.mass, style_index, color)
    _plot_curve(panels[1], stars.mass, stars.tidal_deformability, style_index, color)

    lowest = max(min(0.05, 0.5 * stars.central_density[0]), eos.surface_density * 1.001)
    grid = np.geomspace(lowest, stars.central_density[-1], 1000)
    pressure, energy, _ = eos.matter(grid)
    matter_style = np.where(
        grid[1:] > max_mass_star.central_density, 2, grid[1:] > eos.causal_limit
    )
    _plot_curve(panels[2], energy, pressure, matter_style, color)
    center = eos.matter(max_mass_star.central_density)
    ends = (
        (max_mass_star.radius, max_mass_star.mass),
        (max_mass_star.mass, max_mass_star.tidal_deformability),
        center[1::-1],
    )
    for axes, end in zip(panels, ends, strict=True):
        axes.plot(*end, ">" if family.max_mass_is_lower_bound else "o", color=color, markersize=4)
    return set(style_index.tolist())


def plot_families(families: Sequence[Family]) -> Figure:
    """A dot marks the heaviest star, and an arrow one that is only a lower bound."""
    colors = list(zip(families, cycle(_COLORS), strict=False))
    names = number_duplicates([shorten_name(family.eos.name or "EoS") for family in families])
    with apply_style():
        figure = JournalFigure()
        panels = [*create_panels(figure, ["mass-radius", "tidal", "pressure-energy"]).values()]
        used = set().union(*(_plot_family(panels, family, color) for family, color in colors))
        styles = {
            label: Line2D([], [], color="0.3", linestyle=style)
            for index, (label, style) in enumerate(_STYLES.items())
            if index in used
        }
        for is_bound in sorted({bool(family.max_mass_is_lower_bound) for family in families}):
            label = "lower bound on Mmax" if is_bound else "heaviest star"
            styles[label] = Line2D([], [], color="0.3", ls="", marker="o>"[is_bound], markersize=4)
        for axes in panels:
            set_ticks(axes, has_minor=True)
        lines = [Line2D([], [], color=color) for _, color in colors]
        arrange_panels(figure, dict(zip(names, lines, strict=True)), styles, "")
    return figure
