"""The numbers of a paper's table, as plain data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from eos_tov.io.metadata import build_format_metadata
from eos_tov.results.citations import list_citations
from eos_tov.results.definitions import define_quantity, format_key_number
from eos_tov.results.intervals import check_tail_samples, summarize_samples
from eos_tov.results.leave_one_out import summarize_leave_one_out
from eos_tov.results.quantities import resolve_quantities, resolve_quantity
from eos_tov.results.result import FitResult
from eos_tov.results.sources import list_source_draws
from eos_tov.results.summary import summarize_parameters
from eos_tov.units import SATURATION_DENSITY

FORMAT_VERSION = 1
_NOTABLE_FRACTION = 0.01  # of the samples


def _list_caveats(result: FitResult, keys: Sequence[str]) -> Iterator[str]:
    """What a reader must know to interpret the intervals of these quantities."""
    quantities = [x for x in map(define_quantity, keys) if x]
    masses = sorted({x.mass for x in quantities if x.mass})
    counts = [f"star_count_{format_key_number(mass)}" for mass in masses]
    # One solution of the stars serves these and `keys`.
    center, *resolved = resolve_quantities(result, ["max_mass_central_density", *counts, *keys])
    members = result.members
    cases = {
        "still gain mass where they end, so Mmax is a lower bound": members.max_mass_is_lower_bound,
        "have an Mmax that causality sets": members.max_mass_is_causal_limit,
    }
    for mass, count in zip(masses, resolved, strict=False):
        cases[f"have no star of {mass} Msun, and are left out at that mass"] = count.values == 0
        cases[f"have twin stars at {mass} Msun; the less dense is reported"] = count.values > 1
    for density in sorted({x.density for x in quantities if x.density}):
        label = f"{density / SATURATION_DENSITY:g} n_sat"
        cases[f"end below {label}, and are left out there"] = result.eos.max_density < density
        cases[f"reach {label} in no stable star, so that the prior extrapolates there"] = (
            center.values * SATURATION_DENSITY < density
        )
    for description, applies in cases.items():
        if applies.mean() >= _NOTABLE_FRACTION:
            yield f"{applies.mean():.0%} of the samples {description}."


def _summarize_result(
    name: str, result: FitResult, keys: Sequence[str], level: float
) -> dict[str, Any]:
    summary, settings, ess = result.summary(), result.settings, result.effective_sample_size
    notes = list(_list_caveats(result, keys))

    def summarize(values: np.ndarray) -> dict[str, Any] | None:
        interval = summarize_samples(values, ess, level, settings.quantile_rule)
        return interval and {**interval, "fraction": float(np.isfinite(values).mean())}

    warnings = summary["warnings"]
    if not settings.is_paper:
        warnings = [x for x in warnings if x not in check_tail_samples(ess, settings.interval)]
        warnings += check_tail_samples(ess, level)
    if len(result.observations) and not (result.has_source_draws or settings.prior_only):
        remedy = "" if settings.is_paper else " Repeat the fit to list them."
        warnings.append(f"This result holds no posterior draws of the sources' stars.{remedy}")
    sampling = {} if settings.prior_only else result.sampling
    return {
        "name": name,
        **{key: summary[key] for key in ("method", "prior", "prior_options", "mass_prior")},
        "prior_only": settings.prior_only,
        "effective_sample_size": ess,
        **{key: sampling.get(key) for key in ("log_evidence", "log_evidence_error")},
        "quantities": {key: summarize(resolve_quantity(result, key).values) for key in keys},
        "parameters": summarize_parameters(result.members.parameters, ess, level),
        "probabilities": summary["probabilities"],
        "sources": [
            {"name": source, **{key: summarize(values) for key, values in draws.items()}}
            for source, draws in list_source_draws(result)
        ],
        "leave_one_out": summarize_leave_one_out(
            result.leave_one_out, result.observations.names, level
        ),
        "notes": notes,
        "warnings": warnings,
    }


def _describe_likelihood(result: FitResult) -> tuple[Any, ...]:
    """What two fits must share for the difference of their ln Z to be a Bayes factor."""
    data, settings = result.observations, result.settings
    return (
        frozenset(result.members.log_likelihood),
        frozenset([*data.rows, *data.symmetry_energy]),
        frozenset((x.name, x.chirp_mass, x.mass_ratio, x.lambda_tilde) for x in data.mergers),
        None if data.band is None else tuple(np.asarray(x).tobytes() for x in data.band[:3]),
        (data.chiral_eft_hard, data.pqcd, data.pqcd_density),
        (settings.mass_prior, settings.min_mass),
    )


def summarize_report(
    results: Mapping[str, FitResult], keys: Sequence[str], level: float
) -> dict[str, Any]:
    columns = [_summarize_result(name, result, keys, level) for name, result in results.items()]
    with_evidence = [results[x["name"]] for x in columns if x["log_evidence"] is not None]
    notes = []
    if len(set(map(_describe_likelihood, with_evidence))) > 1:
        notes.append(
            "These fits differ in their data, theory or mass prior. A difference in ln Z between "
            "such fits is no Bayes factor of their priors."
        )
    return {
        **build_format_metadata("report", FORMAT_VERSION),
        "interval": level,
        "results": columns,
        "notes": notes,
        "citations": list_citations(results.values(), keys),
    }
