"""The stars, bounds and mergers of a fit, each in the panels that can show it."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from eos_tov.observations.model import Observations
from eos_tov.observations.pdf import GriddedPdf
from eos_tov.plots.layout import LegendEntries
from eos_tov.plots.panels import EQUAL_MASS_FACTOR
from eos_tov.plots.regions import build_error_bars, plot_polylines, trace_region
from eos_tov.plots.style import shorten_name

MARKED_AS_DATA = "measurements"
_MAX_NAMED, _MAX_REGIONS = 10, 12
# No blue, which a single fit has. Beside several fits all sources are gray, and markers differ.
_COLORS = ("#d55e00", "#882255", "#117733", "#b8860b", "#332288", "#aa4499", "#6b4226")
_GRAY = "#3a3a3a"
_MARKERS = "osD^pXh*P<"
_PLURALS = {"star": "stars", "mass": "masses", "bound": "upper bounds on Mmax", "merger": "mergers"}
_NOTES = {"bound": " (upper bound on Mmax)", "merger": " (binary Λ)"}


class Source(NamedTuple):
    datum: Any  # an Observation or a Merger
    kind: str  # a key of _PLURALS
    density: GriddedPdf | None = None


def _collect_sources(data_sets: Sequence[Observations]) -> list[Source]:
    """A source that several data sets share is listed once."""
    sources: dict[Any, Source] = {}
    for data in data_sets:
        for row in data.rows:
            kind = (
                "bound" if row.is_bound else "star" if len(row.get_measurements()) > 1 else "mass"
            )
            sources[row] = Source(row, kind, data.densities.get(row.name))
        sources |= {
            (x.name, x.chirp_mass, x.lambda_tilde): Source(x, "merger") for x in data.mergers
        }
    return list(sources.values())


def _group_sources(sources: list[Source]) -> list[list[Source]]:
    """One legend entry a group. The kinds with fewest sources are named, while there is room."""
    by_kind = {kind: [x for x in sources if x.kind == kind] for kind in _PLURALS}
    room, catalogs = _MAX_NAMED, {}
    for kind, members in sorted(by_kind.items(), key=lambda item: len(item[1])):
        if len(members) <= room:
            room -= len(members)
        else:
            catalogs[kind] = members
    return [*([x] for x in sources if x.kind not in catalogs), *catalogs.values()]


def _draw_error_bars(axes: Axes, pairs: Sequence[Any], style: dict[str, Any]) -> Any:
    """Of pairs of (value, minus, plus). Many bars are faint, and lie under a band's lines."""
    x, y = np.array(pairs, float).transpose(1, 0, 2)
    alpha, zorder = (1.0, 5) if len(x) <= _MAX_REGIONS else (max(0.1, 3.5 / len(x) ** 0.5), 2.2)
    bar = {"color": style["color"], "linewidth": style["linewidth"], "zorder": zorder}
    plot_polylines(axes, build_error_bars(x, y), alpha=alpha, **bar)
    (points,) = axes.plot(x[:, 0], y[:, 0], linestyle="", gid=MARKED_AS_DATA, **style)
    points.set_zorder(zorder)
    return Line2D([], [], **style)


def _draw_stars(panels: Mapping[str, Axes], group: list[Source], style: dict[str, Any]) -> Any:
    handle, with_radius = None, [x for x in group if x.datum.radius is not None]
    if (axes := panels.get("mass-radius")) and len(with_radius) > _MAX_REGIONS:
        handle = _draw_error_bars(axes, [(x.datum[4:7], x.datum[1:4]) for x in with_radius], style)
    elif axes and with_radius:
        outlines = [line for x in with_radius for line in trace_region(x.datum, x.density)]
        # Gray outlines are told apart by markers along them, and others have one at the median.
        has_marked_outline = len(group) == 1 and style["color"] == _GRAY
        marks = {"markevery": 0.09, "markersize": 2.6} if has_marked_outline else {"marker": ""}
        plot_polylines(axes, outlines, **style | marks)
        handle = Line2D([], [], **style)
        if not has_marked_outline:
            centers = [(x.datum.radius, x.datum.mass) for x in with_radius]
            axes.plot(*np.transpose(centers), linestyle="", **style)
    for name, quantity in ("tidal", "tidal_deformability"), ("inertia", "moment_of_inertia"):
        measurements = (x.datum.get_measurements() for x in group)
        pairs = [(x["mass"], x[quantity]) for x in measurements if quantity in x]
        if name in panels and pairs:
            handle = _draw_error_bars(panels[name], pairs, style)
    return handle


def _draw_masses(panels: Mapping[str, Axes], group: list[Source], style: dict[str, Any]) -> Any:
    """Strips across the panel, or for a catalog, bars along its right edge."""
    if not (axes := panels.get("mass-radius")):
        return None
    mass, minus, plus = np.array([x.datum[1:4] for x in group], float).T
    axes.update_datalim(np.c_[np.r_[mass, mass], np.r_[mass - minus, mass + plus]], updatex=False)
    placement: dict[str, Any] = {"transform": axes.get_yaxis_transform()}
    if group[0].kind == "bound":
        style = style | {"marker": "v"}
    if len(group) > 1:
        x = np.linspace(*((0.87, 0.98) if group[0].kind == "mass" else (0.02, 0.13)), len(group))
        bars = np.stack([np.c_[x, mass - minus], np.c_[x, mass + plus]], axis=1)
        plot_polylines(axes, bars, **style | placement | {"marker": ""})
        return axes.plot(x, mass, linestyle="", **style | placement)[0]
    shade: dict[str, Any] = {"facecolor": (style["color"], 0.18), "linewidth": 0}
    axes.axhspan(mass[0] - minus[0], mass[0] + plus[0], zorder=3, **shade)
    style = dict(style, linewidth=0.6)
    axes.plot([0, 0.95, 1], [mass[0]] * 3, markevery=[1], **style | placement)
    return Patch(**shade), Line2D([], [], **style)


def _draw_mergers(panels: Mapping[str, Axes], group: list[Source], style: dict[str, Any]) -> Any:
    """Lambda-tilde is the Lambda of either star if their masses are equal."""
    name = "mergers" if "mergers" in panels else "tidal"
    if name not in panels:
        return None
    scale = EQUAL_MASS_FACTOR if name == "tidal" else 1.0
    pairs = [
        (
            scale * np.array([x.chirp_mass, x.chirp_mass_err, x.chirp_mass_err]),
            (x.lambda_tilde, x.lambda_tilde_err_minus, x.lambda_tilde_err_plus),
        )
        for x in (source.datum for source in group)
    ]
    return _draw_error_bars(panels[name], pairs, style)


_DRAW = {"star": _draw_stars, "mass": _draw_masses, "bound": _draw_masses, "merger": _draw_mergers}


def draw_sources(
    panels: Mapping[str, Axes], data_sets: Sequence[Observations], *, has_colors: bool
) -> LegendEntries:
    entries: LegendEntries = {}
    colors = cycle(_COLORS if has_colors else [_GRAY])
    for group, color, marker in zip(
        _group_sources(_collect_sources(data_sets)), colors, cycle(_MARKERS)
    ):
        style: dict[str, Any] = {"color": color, "marker": marker, "mew": 0, "zorder": 5}
        (datum, kind, _), count = group[0], len(group)
        if count == 1:
            label = shorten_name(datum.name, 32) + _NOTES.get(kind, "")
            style |= {"linewidth": 0.9 if has_colors else 0.6, "markersize": 3.8}
        else:
            label = f"{count:,} {_PLURALS[kind]}"
            style |= {"linewidth": 0.4, "markersize": float(np.clip(20 / count**0.5, 1.3, 2.6))}
        if (handle := _DRAW[kind](panels, group, style)) is not None:
            while label in entries:  # one name, with other values in another fit
                label += "′"
            entries[label] = handle
    return entries
