"""The table for a paper, from one or more fits."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from eos_tov import defaults
from eos_tov.errors import InputError, require
from eos_tov.io.atomic import PathLike
from eos_tov.results.definitions import define_quantity, format_key_number, format_unknown_key
from eos_tov.results.intervals import check_interval
from eos_tov.results.report import Report
from eos_tov.results.report_summary import summarize_report
from eos_tov.results.result import FitResult, load_result

type GivenResult = PathLike | FitResult

_FIXED_KEYS = ("max_mass", "max_mass_radius", "max_mass_central_density", "moment_of_inertia_1p338")
_CORE_KEYS = ("peak_sound_speed_squared", "max_mass_trace_anomaly")
_MASS_RANGE, _DENSITY_RANGE = (0.2, 5.0), (0.5, 30.0)
_MAX_VALUE_COUNT = 100


def _get_default_label(given: GivenResult) -> str:
    if isinstance(given, FitResult):
        return "paper" if given.settings.is_paper else given.settings.prior
    path = Path(given).absolute()
    return path.parent.name if path.name == "result.h5" else path.resolve().name.removesuffix(".h5")


def _resolve_results(
    results: GivenResult | Iterable[GivenResult] | Mapping[str, GivenResult],
    labels: Sequence[str] | None,
) -> dict[str, FitResult]:
    given: list[Any] = [results]
    if isinstance(results, Mapping):
        given, labels = list(results.values()), labels or list(map(str, results))
    elif isinstance(results, Iterable) and not isinstance(results, str):
        given = list(results)
    require(given, "name at least one result.")
    for item in given:
        require(
            isinstance(item, str | os.PathLike | FitResult),
            f"{item!r:.80} is no result. Give an et.FitResult, or the path of a saved one.",
        )
    if labels is None:
        own = list(map(_get_default_label, given))
        labels = [f"{x} ({i + 1})" if own.count(x) > 1 else x for i, x in enumerate(own)]
    names = [labels] if isinstance(labels, str) else list(map(str, labels))
    require(
        len(names) == len(set(names)) == len(given),
        f"`labels` must give each of the {len(given)} results a name of its own.",
    )
    loaded = [x if isinstance(x, FitResult) else load_result(x) for x in given]
    for name, result in zip(names, loaded, strict=True):
        if (summary := result.summary())["status"] != "ok":
            raise InputError(f"{name} is a failed fit, with no figures. {summary['warnings'][0]}")
    return dict(zip(names, loaded, strict=True))


def _format_values(
    name: str, given: ArrayLike, bounds: tuple[float, float], unit: str
) -> list[str]:
    values = np.ravel(given)
    require(
        values.dtype.kind in "fiu" and ((bounds[0] <= values) & (values <= bounds[1])).all(),
        f"`{name}` must be numbers from {bounds[0]:g} to {bounds[1]:g} {unit}, not {given!r:.80}.",
    )
    require(len(values) <= _MAX_VALUE_COUNT, f"`{name}` takes at most {_MAX_VALUE_COUNT} values.")
    return list(map(format_key_number, values))


def _list_keys(masses: ArrayLike, densities: ArrayLike, quantities: Iterable[str]) -> list[str]:
    at_masses = _format_values("masses", masses, _MASS_RANGE, "Msun")
    at_densities = _format_values("densities", densities, _DENSITY_RANGE, "n_sat")
    keys = [f"{stem}_{mass}" for stem in ("radius", "lambda") for mass in at_masses]
    keys += [*_FIXED_KEYS, *(f"pressure_{x}nsat" for x in at_densities), *_CORE_KEYS]
    keys += map(str, [quantities] if isinstance(quantities, str) else quantities)
    defined = {key: define_quantity(key) for key in keys}
    for key, quantity in defined.items():
        require(quantity, f"{format_unknown_key(key)}. The prior's parameters are always listed.")
    return list(dict.fromkeys(quantity.key for quantity in defined.values() if quantity))


def report(
    results: GivenResult | Iterable[GivenResult] | Mapping[str, GivenResult],
    labels: Sequence[str] | None = None,
    *,
    masses: ArrayLike = (1.4, 2.0),
    densities: ArrayLike = (2, 3, 4),
    quantities: Iterable[str] = (),
    interval: float | None = None,
) -> Report:
    """The table of fits, or of their paths, side by side. A dict gives them names.

    It has R and Lambda at `masses` in Msun, P at `densities` in n_sat, and any further `quantities`
    by their keys. `interval` is in percent: by default the fits' own, or 95 if they differ.
    """
    keys = _list_keys(masses, densities, quantities)
    named = _resolve_results(results, labels)
    levels = {result.settings.interval for result in named.values()}
    if interval is None:
        interval = levels.pop() if len(levels) == 1 else defaults.INTERVAL
    return Report(summarize_report(named, keys, check_interval(interval)))
