"""A comparison's summary as text."""

from collections.abc import Iterator
from itertools import batched
from typing import Any

from eos_tov.cli.fit_output import render_constraints, render_probabilities
from eos_tov.cli.output import MAX_TABLE_ROWS, Report, number, table
from eos_tov.digits import format_estimate, format_log_estimate, format_with_error

_MODELS_PER_TABLE = 5
_SHOWN_TABLES = 5
_FIXED_EOS_ERROR = 1e-3  # relative: the last digit shown of a figure without Monte Carlo error


def _format_evidence(model: Report) -> list[str]:
    ess = model["effective_sample_size"]
    return [
        model["name"],
        format_with_error(model["log_evidence"], model["log_evidence_error"]),
        format_with_error(model["log_bayes_factor"], model["log_bayes_factor_error"]),
        format_estimate(ess, 0.05 * (ess or 0)),
        model["status"].replace("_", " "),
    ]


def _format_figure(model: Report, key: str) -> str:
    interval, errors = model[key], model["monte_carlo_errors"][key] or {}
    if interval is None:
        return "-"
    median, lower, upper = (
        format_estimate(x, errors.get(level) or _FIXED_EOS_ERROR * x)
        for level, x in interval.items()
    )
    return median if model["kind"] == "eos" else f"{median} ({lower}-{upper})"


def _render_figures(models: list[Report], level: float) -> Iterator[Any]:
    from eos_tov.results.quantities import QUANTITIES

    shown = QUANTITIES[:3]
    rows = [[x["name"], *(_format_figure(x, quantity.key) for quantity in shown)] for x in models]
    yield table(f"Medians and {level:g}% intervals", ["", *(x.label for x in shown)], rows)


def _list_contributions(model: Report) -> list[str]:
    parts = [(x["log_likelihood"], x["log_likelihood_error"]) for x in model["contributions"]]
    parts.append((model["occam_penalty"], model["occam_penalty_error"]))
    return [format_log_estimate(*part) for part in parts]


def _render_contributions(terms: list[str], models: list[Report]) -> Iterator[Any]:
    if len(terms) > MAX_TABLE_ROWS:
        yield f"--json gives the contribution of each of the {len(terms):,} terms to ln Z."
        return
    with_parts = [x for x in models if set(_list_contributions(x)) != {"-"}]
    for group in batched(with_parts, _MODELS_PER_TABLE):
        rows = zip([*terms, "Occam penalty"], *map(_list_contributions, group), strict=True)
        title = "Contributions to ln Z: each term's posterior mean of ln L"
        yield table(title, ["", *(x["name"] for x in group)], rows)


def _render_ranking(model: Report) -> Any:
    rows = [
        [
            x["name"],
            format_log_estimate(x["log_likelihood"], 0),
            number(x["weight"], ".2g"),
            number(x["radius_1p4_km"], ".2f"),
            number(x["max_mass_msun"], ".2f"),
        ]
        for x in model["tables"][:_SHOWN_TABLES]
    ]
    title = f"The best of the {len(model['tables']):,} tables of {model['name']}"
    return table(title, ["", "ln L", "weight", "R1.4 (km)", "Mmax (Msun)"], rows)


def _format_option(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " to ".join(map(_format_option, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _render_remarks(model: Report) -> Iterator[str]:
    name = model["name"]
    options = [
        f"{k} {_format_option(x)}" for k, x in model["prior_options"].items() if x is not None
    ]
    if options and model["kind"] == "prior":  # a Bayes factor means nothing without them
        yield f"{name} has {'; '.join(options)}."
    if model["kind"] != "eos" and model["constraints"]:
        for line in (*render_probabilities(model), *render_constraints(model["constraints"])):
            yield f"{name}: {line}"
    yield from model["notes"]


def render_comparison(report: Report) -> Iterator[Any]:
    models = sorted(
        report["models"], key=lambda x: (x["log_evidence"] is None, -(x["log_evidence"] or 0))
    )
    title = f"Evidence, with the mass prior {report['mass_prior']}"
    headings = ["", "ln Z", "ln Bayes factor", "ESS", "status"]
    yield table(title, headings, map(_format_evidence, models))
    yield from _render_figures(models, report["interval"])
    yield from _render_contributions(report["terms"], models)
    yield from (_render_ranking(model) for model in models if "tables" in model)
    for term in report["omitted_terms"]:
        yield f"Left out for all models: {term['name']}, since {term['reason']}."
    for model in models:
        yield from (f"Warning: {model['name']}: {warning}" for warning in model["warnings"])
    for model in models:
        yield from _render_remarks(model)
    yield from report["notes"]
    yield from (f"Wrote {path}." for path in report["written"])
