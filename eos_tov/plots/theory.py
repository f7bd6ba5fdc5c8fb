"""The constraints from nuclear theory and experiment, and the conformal limit."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from eos_tov.eos.model import Matter
from eos_tov.eos.nuclear_matter import compute_symmetry_energy
from eos_tov.likelihood.pqcd import QCD_POTENTIAL, compute_pqcd_states
from eos_tov.observations.model import Observations
from eos_tov.plots.layout import LegendEntries
from eos_tov.plots.overlays import StyledFit
from eos_tov.plots.regions import REGION_SIGMAS, build_ellipse
from eos_tov.plots.style import shorten_name
from eos_tov.results.core_matter import compute_trace_anomaly
from eos_tov.units import SATURATION_DENSITY

_COLOR = "#3a3a3a"
_HATCHES = ("//////", "\\\\\\\\\\\\", "||||||", "------")
_MAX_POINTS = 600


def draw_conformal_limit(panels: Mapping[str, Axes]) -> LegendEntries:
    style: dict[str, Any] = {"color": "0.45", "linewidth": 0.5, "zorder": 2.3}
    limits = {"sound-speed": 1 / 3, "trace-anomaly": 0.0}
    lines = [panels[name].axhline(y, **style) for name, y in limits.items() if name in panels]
    return {"conformal limit": lines[0]} if lines else {}


def draw_chiral_eft(axes: Axes, data_sets: Sequence[Observations]) -> LegendEntries:
    bands = {
        (np.array(x.band).tobytes(), x.chiral_eft_hard): x.band
        for x in data_sets
        if x.band is not None
    }
    entries: LegendEntries = {}
    for ((_, is_hard), band), hatch in zip(bands.items(), cycle(_HATCHES)):
        label = f"chiral EFT {len(entries) + 1}" if len(bands) > 1 else "chiral EFT"
        style: dict[str, Any] = {"facecolor": "none", "edgecolor": _COLOR, "linewidth": 0.6}
        entries[f"{label} ({'hard' if is_hard else 'soft'} bound)"] = axes.fill_between(
            band.density / SATURATION_DENSITY, band.low, band.high, hatch=hatch, zorder=3, **style
        )
    return entries


def draw_pqcd(panels: Mapping[str, Axes]) -> LegendEntries:
    """The states that each EoS must be able to reach, over the renormalization scale X."""
    density, pressure = compute_pqcd_states()
    energy, multiple = QCD_POTENTIAL * density - pressure, density / SATURATION_DENSITY
    anomaly = compute_trace_anomaly(Matter(pressure, energy, np.full_like(energy, np.nan)))
    curves = {"pressure": (multiple, pressure), "pressure-energy": (energy, pressure)}
    curves["trace-anomaly"] = multiple, anomaly
    style: dict[str, Any] = {"color": _COLOR, "linewidth": 3, "solid_capstyle": "butt"}
    lines = [panels[name].plot(*xy, **style)[0] for name, xy in curves.items() if name in panels]
    return {"pQCD at μ = 2.6 GeV, X = 1/2 to 2": lines[0]} if lines else {}


def draw_symmetry_samples(axes: Axes, fit: StyledFit) -> LegendEntries:
    """A result holds J and L only through the parameters of the metamodel."""
    parameters = fit.result.members.parameters
    if fit.result.settings.prior != "metamodel" or not {"e_sym", "l_sym"} <= parameters.keys():
        return {}
    stride = -(-len(fit.result.members) // _MAX_POINTS)
    points = compute_symmetry_energy(parameters["e_sym"][::stride], parameters["l_sym"][::stride])
    style: dict[str, Any] = {"color": fit.color, "markersize": 2, "mew": 0, "alpha": 0.6}
    (line,) = axes.plot(*points, "o", zorder=1 if fit.is_background else 2, **style)
    return {f"{fit.name}: samples of J and L": line}


def draw_symmetry_energy(axes: Axes, data_sets: Sequence[Observations]) -> LegendEntries:
    """68% ellipses, and a strip for a measurement of J or L alone."""
    entries: LegendEntries = {}
    measurements = dict.fromkeys(x for data in data_sets for x in data.symmetry_energy)
    for x, linestyle in zip(measurements, cycle(["-", "--", ":", "-."])):
        style: dict[str, Any] = {"edgecolor": _COLOR, "linestyle": linestyle, "linewidth": 0.9}
        style |= {"facecolor": (_COLOR, 0.06), "zorder": 3}
        center, error = np.array([[x.energy, x.slope], [x.energy_err, x.slope_err]], float)
        if np.isfinite(center).all():
            outline = center + error * build_ellipse(REGION_SIGMAS, x.correlation)
            handle: Any = axes.fill(*outline.T, **style)[0]
        else:
            draw_strip = axes.axvspan if x.slope is None else axes.axhspan
            handle = draw_strip(np.nansum(center - error), np.nansum(center + error), **style)
        entries[shorten_name(x.name)] = handle
    return entries
