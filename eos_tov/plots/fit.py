"""The figure of fits: credible bands, fixed EoSs and the data, in any of the panels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eos_tov.plots import bands, overlays, theory
from eos_tov.plots.curves import Curves, build_eos_curves, build_member_curves
from eos_tov.plots.layout import LegendEntries, arrange_panels
from eos_tov.plots.limits import finish_axes, shade_extrapolation
from eos_tov.plots.panels import (
    DEFAULT_PANELS,
    OVERVIEW_PANELS,
    PANELS,
    compute_min_x,
    create_panels,
    resolve_panels,
)
from eos_tov.plots.regions import keep_limits, plot_polylines
from eos_tov.plots.sources import draw_sources
from eos_tov.plots.style import JournalFigure, apply_style
from eos_tov.results.bands import compute_band, compute_gaussian_band
from eos_tov.results.result import FitResult
from eos_tov.solver.sequences import solve_sequences

_FAILED_MEMBER_COUNT = 50


def _tabulate_panels(
    panels: Mapping[str, Axes], curves: Curves, results: Sequence[FitResult]
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name in panels:
        if tabulate := PANELS[name].tabulate:
            x, values = tabulate(curves)
            is_shown = ~(x < compute_min_x(name, [result.observations for result in results]))
            yield name, x[is_shown], values[:, is_shown]


def _draw_fits(panels: Mapping[str, Axes], fits: Sequence[overlays.StyledFit]) -> LegendEntries:
    entries: LegendEntries = {}
    notes: LegendEntries = {}
    for fit in fits:
        result, settings = fit.result, fit.result.settings
        curves = build_member_curves(result, result.members)
        for name, x, values in _tabulate_panels(panels, curves, [x.result for x in fits]):
            axes, band = panels[name], compute_band(x, values, fit.levels, settings.quantile_rule)
            entries |= bands.draw_band(axes, band, fit, is_transposed=PANELS[name].is_transposed)
            if (band.fraction < 0.5).any() and not (fit.is_background and notes):
                notes |= bands.build_minority_entry(fit.color if fit.is_single else "0.3")
            if fit.is_single and settings.is_paper and name == "mass-radius":
                entries |= bands.draw_star_ellipses(axes, fit)
            elif fit.is_single and settings.is_paper and name in ("pressure", "sound-speed"):
                entries |= bands.draw_gaussian_band(axes, band.x, compute_gaussian_band(values))
        if "symmetry-energy" in panels:
            entries |= theory.draw_symmetry_samples(panels["symmetry-energy"], fit)
    return entries | notes


def _draw_curves(
    panels: Mapping[str, Axes],
    curves: Curves,
    results: Sequence[FitResult],
    label: str,
    **style: Any,
) -> LegendEntries:
    entries: LegendEntries = {}
    for name, x, values in _tabulate_panels(panels, curves, results):
        order = -1 if PANELS[name].is_transposed else 1
        axes, lines = panels[name], (np.c_[x, row][:, ::order] for row in values)
        # A stiff EoS reaches far higher energy densities than a band does.
        with keep_limits(axes) if name == "pressure-energy" and axes.lines else nullcontext():
            entries[label] = plot_polylines(axes, lines, **style)
    return entries


def _finish_figure(
    figure: Figure,
    panels: Mapping[str, Axes],
    results: Sequence[FitResult],
    entries: LegendEntries,
    single_fit: FitResult | None,
) -> None:
    """Add the data, and lay the figure out. `single_fit` is the only posterior, if one is."""
    data_sets = [result.observations for result in results]
    is_colored = single_fit is not None or len(results) == 1
    data_entries = draw_sources(panels, data_sets, has_colors=is_colored)
    if "symmetry-energy" in panels:
        data_entries |= theory.draw_symmetry_energy(panels["symmetry-energy"], data_sets)
    if "pressure" in panels:
        entries |= theory.draw_chiral_eft(panels["pressure"], data_sets)
    if any(data.pqcd for data in data_sets):
        entries |= theory.draw_pqcd(panels)
    entries |= theory.draw_conformal_limit(panels)
    data_entries |= finish_axes(panels, results)
    if single_fit is not None:
        entries |= shade_extrapolation(panels, single_fit)
    is_fitted = not all(result.settings.prior_only for result in results)
    title = "Data (68%)" if is_fitted else "Data (68%); stars and mergers are not fitted"
    arrange_panels(figure, entries, data_entries, title)


def plot_fits(
    results: Sequence[FitResult],
    labels: Sequence[str] | None = None,
    *,
    panels: str | Iterable[str] | None = None,
    eos: overlays.EosOptions = (),
    truth: overlays.EosOption | None = None,
    interval: float | None = None,
) -> Figure:
    """The bands of up to six fits over their data. A prior-only fit lies behind, in gray.

    `panels` names any of PANELS; one alone has the width of a journal's column. `eos` and `truth`
    take names, paths or EoSs. `interval` is the level in percent, by default that of the fits.
    """
    fits = overlays.resolve_fits(results, labels, interval)
    results, fixed = [fit.result for fit in fits], overlays.resolve_fixed_eos(eos, truth)
    names = resolve_panels(panels, DEFAULT_PANELS, [result.observations for result in results])
    density = np.concatenate([result.density for result in results])
    with apply_style():
        axes = create_panels(figure := JournalFigure(), names)
        entries = _draw_fits(axes, fits)
        for model, name, line in fixed:
            sequences = solve_sequences(model, min_mass=min(x.settings.min_mass for x in results))
            curves = build_eos_curves(sequences, density.min(), density.max())
            entries |= _draw_curves(axes, curves, results, name, **line)
        single_fit = next((fit.result for fit in fits if fit.is_single), None)
        _finish_figure(figure, axes, results, entries, single_fit)
    return figure


def plot_fit(
    result: FitResult,
    *,
    panels: str | Iterable[str] | None = None,
    eos: overlays.EosOptions = (),
    truth: overlays.EosOption | None = None,
    interval: float | None = None,
) -> Figure:
    """As `plot_fits`, with four panels by default. A failed fit shows some members, not bands."""
    overlays.check_results([result])
    names = resolve_panels(panels, OVERVIEW_PANELS, [result.observations])
    status = result.summary()["status"]
    if status == "ok":
        return plot_fits([result], panels=names, eos=eos, truth=truth, interval=interval)
    members = result.all_members.select(np.arange(len(result.all_members))[:_FAILED_MEMBER_COUNT])
    with apply_style():
        axes = create_panels(figure := JournalFigure(), names)
        curves, label = build_member_curves(result, members), f"{len(members)} members"
        entries = _draw_curves(axes, curves, [result], label, color="0.7", linewidth=0.4)
        _finish_figure(figure, axes, [result], entries, None)
        for panel in axes.values():
            warning = f"Not a result: {status.replace('_', ' ')}"
            panel.text(
                0.5, 0.05, warning, color="firebrick", ha="center", transform=panel.transAxes
            )
    return figure
