"""The panels of the figure of fits: what each shows, and its axes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eos_tov.errors import require
from eos_tov.observations.model import Observations
from eos_tov.plots.curves import Curves, Samples, tabulate_pressure_by_energy
from eos_tov.plots.style import MASS_LABEL
from eos_tov.results.core_matter import compute_trace_anomaly

EQUAL_MASS_FACTOR = 2**0.2  # the mass of either star of an equal-mass binary, over its chirp mass
MAX_TIDAL_MERGERS = 4  # more have their own panel, whose axis admits negative values
_MIN_TIDAL_MASS = 1.0  # Msun
DENSITY_LABEL = r"Baryon density ($n_\mathrm{sat}$)"
LAMBDA_LABEL = "Tidal deformability Λ"
PRESSURE_LABEL = r"Pressure (MeV fm$^{-3}$)"
ENERGY_LABEL = r"Energy density (MeV fm$^{-3}$)"


class Panel(NamedTuple):
    x_label: str
    y_label: str
    tabulate: Callable[[Curves], Samples] | None  # None for a panel without bands
    log_axes: str = ""
    is_transposed: bool = False  # whether the band runs along y
    is_falling: bool = False  # which leaves the upper right corner free, for the panel's letter


def _tabulate_lambda_tilde(curves: Curves) -> Samples:
    mass, values = curves.tabulate_stars("tidal_deformability")
    return mass / EQUAL_MASS_FACTOR, values


PANELS = {
    "mass-radius": Panel(
        "Radius (km)", MASS_LABEL, lambda x: x.tabulate_stars("radius"), is_transposed=True
    ),
    "tidal": Panel(
        MASS_LABEL,
        LAMBDA_LABEL,
        lambda x: x.tabulate_stars("tidal_deformability"),
        "y",
        is_falling=True,
    ),
    "pressure": Panel(
        DENSITY_LABEL, PRESSURE_LABEL, lambda x: (x.density, x.matter.pressure), "xy"
    ),
    "sound-speed": Panel(
        DENSITY_LABEL,
        "Squared sound speed $c_s^2/c^2$",
        lambda x: (x.sound_speed_density, x.matter.sound_speed_squared),
        "x",
    ),
    "pressure-energy": Panel(ENERGY_LABEL, PRESSURE_LABEL, tabulate_pressure_by_energy, "xy"),
    "trace-anomaly": Panel(
        DENSITY_LABEL,
        r"Trace anomaly $1/3 - P/\varepsilon$",
        lambda x: (x.density, compute_trace_anomaly(x.matter)),
        "x",
        is_falling=True,
    ),
    "mergers": Panel(
        r"Chirp mass ($M_\odot$)",
        r"Binary $\tilde\Lambda$ (curves: $q = 1$)",
        _tabulate_lambda_tilde,
        is_falling=True,
    ),
    "inertia": Panel(
        MASS_LABEL,
        r"Moment of inertia ($M_\odot$ km$^2$)",
        lambda x: x.tabulate_stars("moment_of_inertia"),
    ),
    "symmetry-energy": Panel("Symmetry energy $J$ (MeV)", "Slope $L$ (MeV)", None),
}
OVERVIEW_PANELS = ("mass-radius", "tidal", "pressure", "sound-speed")
DEFAULT_PANELS = (*OVERVIEW_PANELS, "pressure-energy", "trace-anomaly")
# These panels are added to either default where the data need them.
_DATA_PANELS: dict[str, Callable[[Observations], object]] = {
    "mergers": lambda data: len(data.mergers) > MAX_TIDAL_MERGERS,
    "inertia": lambda data: any(row.moment_of_inertia is not None for row in data.rows),
    "symmetry-energy": lambda data: data.symmetry_energy,
}


def resolve_panels(
    given: str | Iterable[str] | None, defaults: Sequence[str], data_sets: Sequence[Observations]
) -> list[str]:
    if given is None:
        needed = (name for name, test in _DATA_PANELS.items() if any(map(test, data_sets)))
        return [*defaults, *needed]
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    require(names, f"`panels` is empty. Choose from {', '.join(PANELS)}.")
    for name in names:
        require(
            isinstance(name, str) and name in PANELS,
            f"unknown panel {name!r:.80}. Choose from {', '.join(PANELS)}.",
        )
    return list(dict.fromkeys(names))


def compute_min_x(name: str, data_sets: Sequence[Observations]) -> float:
    """Lambda diverges at low mass, so its curves start at 1 Msun unless a source is lighter."""
    if name not in ("tidal", "mergers"):
        return 0.0
    masses = [EQUAL_MASS_FACTOR * x.chirp_mass for data in data_sets for x in data.mergers]
    masses += [x.mass for data in data_sets for x in data.rows if x.tidal_deformability is not None]
    start = min([_MIN_TIDAL_MASS - 1e-9, *(0.95 * mass for mass in masses)])
    return start / (EQUAL_MASS_FACTOR if name == "mergers" else 1)


def create_panels(figure: Figure, names: Sequence[str]) -> dict[str, Axes]:
    """`arrange_panels` positions them later, when the size of the legends is known."""
    panels = {}
    for name in names:
        panel = PANELS[name]
        scales: dict[str, Any] = {f"{axis}scale": "log" for axis in panel.log_axes}
        panels[name] = figure.add_axes(
            (0, 0, 1, 1), label=name, xlabel=panel.x_label, ylabel=panel.y_label, **scales
        )
    return panels
