"""The observed sources, and the stars that a fit finds for them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eos_tov.observations.mergers import compute_component_masses
from eos_tov.observations.model import Observation, Observations
from eos_tov.results.data import ResultData
from eos_tov.results.diagnostics import FitDiagnostics
from eos_tov.results.ensemble import Ensemble
from eos_tov.results.intervals import summarize_samples
from eos_tov.units import SATURATION_DENSITY

STAR_KEYS = ("mass_msun", "radius_km", "central_density_nsat")


def get_source_draws(members: Ensemble) -> dict[str, np.ndarray]:
    """(members, sources) arrays by key, with each merger's lighter star as its companion."""
    draws: dict[str, np.ndarray] = {}
    for prefix in ("", "companion_"):
        mass, radius, density = (
            getattr(members, f"source_{prefix}{x}") for x in ("mass", "radius", "central_density")
        )
        columns = mass, radius, density / SATURATION_DENSITY
        draws |= {prefix + key: x for key, x in zip(STAR_KEYS, columns, strict=True)}
    return draws


def list_source_draws(result: ResultData) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    """The name and the draws of each star and merger; none if the result has no such draws."""
    if not result.has_source_draws:
        return
    draws, rows = get_source_draws(result.members), result.observations.rows
    for index, name in enumerate(result.observations.names):
        if index >= len(rows) or not rows[index].is_bound:
            keys = STAR_KEYS if index < len(rows) else draws
            yield name, {key: draws[key][:, index] for key in keys}


def _describe_source(name: str, kind: str, *values: float | None) -> dict[str, Any]:
    keys = "mass_msun", "radius_km", "lambda", "moment_of_inertia_msun_km2"
    observed = {f"observed_{k}": x and float(x) for k, x in zip(keys, values, strict=True)}
    return {"name": name, "kind": kind, **observed}


def _describe_row(row: Observation) -> dict[str, Any]:
    values = row.mass, row.radius, row.tidal_deformability, row.moment_of_inertia
    return _describe_source(row.name, row.kind, *values)


def _describe_sources(observations: Observations) -> Iterator[dict[str, Any]]:
    yield from map(_describe_row, observations.rows)
    for merger in observations.mergers:
        mass = compute_component_masses(merger.chirp_mass, merger.mass_ratio)[0]
        yield _describe_source(merger.name, "merger", mass, None, None, None)


def summarize_sources(
    observations: Observations, checks: FitDiagnostics, ess: float
) -> list[dict[str, Any]]:
    """A merger stands for its heavier star. A failed fit gives only the residuals."""
    sources, members, is_ok = (
        list(_describe_sources(observations)),
        checks.members,
        not checks.cause,
    )
    for source, residual in zip(sources, checks.residuals.tolist(), strict=True):
        source |= {"residual_sigma": residual, "monte_carlo_errors": {} if is_ok else None}
    fitted = {"fitted_mass_msun": members.source_mass, "fitted_radius_km": members.source_radius}
    for key, values in fitted.items():
        for source, column in zip(sources, values.T, strict=True):
            interval = summarize_samples(column, ess) if is_ok else None
            source[key] = interval and interval["median"]
            if is_ok:
                errors = interval and interval["monte_carlo_errors"]["median"]
                source["monte_carlo_errors"][key] = errors
    return sources
