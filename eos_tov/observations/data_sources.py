"""Sources from the files that collaborations publish: samples, grids and mergers."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.io.content import prefix_errors
from eos_tov.observations.data_columns import Data, format_columns_hint, read_data
from eos_tov.observations.merger_samples import build_merger
from eos_tov.observations.mergers import Merger
from eos_tov.observations.model import Observation
from eos_tov.observations.pdf import (
    ONE_SIGMA_LEVELS,
    GriddedPdf,
    compute_effective_count,
    compute_quantiles,
    estimate_pdf,
    interpolate_pdf,
    merge_duplicates,
)
from eos_tov.observations.row_kinds import FLAT, SOURCE_PRIORS, parse_source_prior
from eos_tov.observations.sample_checks import check_not_contour, check_outliers

FILE_KINDS = ("samples", "grid", "gw")
_TYPICAL = {"mass": (0.1, 4.0, "Msun"), "radius": (4.0, 40.0, "km")}
# The likelihoods of equally weighted samples never span this much, and nested weights always do.
_NESTED_SPAN = 1e20


class Source(NamedTuple):
    summary: Observation | Merger
    pdf: GriddedPdf | None = None  # of a star's mass and radius
    note: str = ""  # how its file was read


def _read_weights(data: Data, kind: str, notes: list[str]) -> np.ndarray:
    weights = data.values.get("weight", data.values.get("likelihood"))
    if weights is None:
        return np.ones(len(next(iter(data.values.values()))))
    if "weight" not in data.values:
        heading = data.columns["likelihood"].label
        require(
            weights.max() > _NESTED_SPAN * weights.min() >= 0,
            "its column of likelihoods may or may not be the weights. State "
            f"{format_columns_hint(kind, f'{heading}=weight')} or "
            f"{format_columns_hint(kind, f'{heading}=-')}.",
        )
        notes.append("took its column of likelihoods for the weights")
    require(weights.min() >= 0 < weights.max(), "its weights must not be negative, or all zero.")
    return weights / weights.max()


def _read_points(data: Data, kind: str) -> np.ndarray:
    for name, (low, high, unit) in _TYPICAL.items():
        require(
            name in data.values, f"it has no {name}. State it, as in {format_columns_hint(kind)}."
        )
        median = np.median(data.values[name])
        require(
            low <= median <= high,
            f"its typical {name} is {median:.4g}, outside {low:g} to {high:g} {unit}. Are the "
            "columns in that order, and in Msun and km?",
        )
    return np.array([data.values["mass"], data.values["radius"]])


def _summarize_star(name: str, points: np.ndarray, weights: np.ndarray) -> Observation:
    """The two-sided Gaussian nearest to a density."""
    statistics: list[float] = []
    for values in points:
        median, low, high = compute_quantiles(values, weights, ONE_SIGMA_LEVELS).tolist()
        statistics += [median, median - low, high - median]
    require(min(statistics) > 0, "it is too narrow, or its grid too coarse, to define a density.")
    covariance = np.cov(points, aweights=weights)
    correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    fields: list[Any] = [name, *statistics, float(np.clip(correlation, -0.999, 0.999))]
    return Observation(*fields)


def _divide_by_prior(values: np.ndarray, points: np.ndarray, prior: str) -> np.ndarray:
    """From a posterior to a likelihood. A grid may start at zero, where there is no star."""
    with np.errstate(all="ignore"):
        mass_power, radius_power = SOURCE_PRIORS[prior]
        density = points[0] ** mass_power * points[1] ** radius_power
        return np.nan_to_num(values / density, posinf=0, neginf=0)


def _build_grid_source(name: str, data: Data, prior: str, notes: list[str]) -> Source:
    values = data.values.get("likelihood", data.values.get("weight"))
    if values is None:
        raise InputError(f"a grid needs values. State them, as in {format_columns_hint('grid')}.")
    points = _read_points(data, "grid")
    pdf = interpolate_pdf(points, _divide_by_prior(values, points, prior))
    notes.append("a grid of {} masses and {} radii".format(*pdf.values.shape))
    return Source(_summarize_star(name, *pdf.as_samples()), pdf)


def _build_sampled_source(name: str, data: Data, prior: str, notes: list[str]) -> Source:
    samples, weights = _read_points(data, "samples"), _read_weights(data, "samples", notes)
    for quantity, (_, high, _) in _TYPICAL.items():
        check_outliers(quantity, data.values[quantity], weights, 2.5 * high)
    check_not_contour(samples, weights)
    points, weights = merge_duplicates(samples, _divide_by_prior(weights, samples, prior))
    pdf, edges = estimate_pdf(points, weights, [(0, np.inf)] * 2)
    effective_count = compute_effective_count(weights)
    notes.append(f"{samples.shape[1]:,} samples, effective sample size {effective_count:,.0f}")
    notes += [f"cut off at {value:.3g} {('Msun', 'km')[axis]}" for axis, value in edges]
    return Source(_summarize_star(name, points, weights), pdf)


def read_source(name: str, path: Path, cells: dict[str, str], redshift: float | None) -> Source:
    """The source whose file a row points to."""
    kind = cells.get("kind", "").lower()
    require(
        kind in FILE_KINDS, f"a file needs a kind: {', '.join(FILE_KINDS)}. This row has {kind!r}."
    )
    require(redshift is None or kind == "gw", "a redshift applies only to the kind gw. Remove it.")
    prior = parse_source_prior(cells.get("prior", FLAT))
    require(prior == FLAT or kind != "gw", f"the prior {prior} applies to a star with a radius.")
    notes = [] if prior == FLAT else [f"divided by its prior, {prior}"]
    with prefix_errors(path):
        data = read_data(path, kind, cells.get("columns"), cells.get("table"), notes)
        if kind == "gw":
            source = Source(
                build_merger(name, data, _read_weights(data, kind, notes), redshift, notes)
            )
        else:
            source = (_build_grid_source if kind == "grid" else _build_sampled_source)(
                name, data, prior, notes
            )
    return source._replace(note=f"{name}: {path.name}; {'; '.join(notes)}.")
