"""A fit's summary as text, with only the digits that its Monte Carlo errors support."""

from collections.abc import Iterator
from typing import Any

from eos_tov.cli.output import Report, number, select_extreme_rows, table
from eos_tov.digits import format_estimate, format_with_error

_MAX_PARAMETER_DECIMALS = 6


def _format_interval(report: Report, key: str) -> list[str]:
    interval, errors = report[key] or {}, report["monte_carlo_errors"][key] or {}
    return [format_estimate(interval.get(x), errors.get(x)) for x in ("median", "lower", "upper")]


def _format_gaussian(report: Report, key: str) -> list[str]:
    interval, errors = report["gaussian"][key] or {}, report["monte_carlo_errors"][key] or {}
    levels = {"mean": "median", "lower": "lower", "upper": "upper"}
    return [format_estimate(interval.get(x), errors.get(like)) for x, like in levels.items()]


def _render_intervals(report: Report) -> Iterator[Any]:
    from eos_tov.results.quantities import QUANTITIES

    rows = [[x.label, *_format_interval(report, x.key)] for x in QUANTITIES]
    title = f"Medians and {report['interval']:g}% intervals"
    yield table(title, ["", "median", "lower", "upper"], rows)
    if "gaussian" in report:
        rows = [[x.label, *_format_gaussian(report, x.key)] for x in QUANTITIES]
        yield table("The paper's Gaussians: mean and 2 sigma", ["", "mean", "lower", "upper"], rows)


def _render_parameters(report: Report) -> Iterator[Any]:
    from eos_tov.results.quantities import format_parameter_label
    from eos_tov.results.report_tables import is_fixed

    rows = []
    for name, interval in report["parameters"].items():
        errors = interval["monte_carlo_errors"]
        levels = [
            format_estimate(interval[x], errors[x], _MAX_PARAMETER_DECIMALS)
            for x in ("median", "lower", "upper")
        ]
        if not is_fixed(interval):
            rows.append([format_parameter_label(report["prior"], name), *levels])
    if rows:
        yield table("Parameters of the prior", ["", "median", "lower", "upper"], rows)
    yield from render_probabilities(report)


def render_probabilities(report: Report) -> Iterator[str]:
    from eos_tov.results.report_tables import EVENTS

    for name, probability in report["probabilities"].items():
        value, error = probability["value"], probability["monte_carlo_error"]
        event = EVENTS.get(name, name)
        yield f"Probability that {event}: {format_estimate(value, error)} +- {error:.1g}."


def _format_source(source: Report) -> list[str]:
    errors = source["monte_carlo_errors"] or {}
    mass, radius = (
        format_estimate(source[key], errors.get(key))
        for key in ("fitted_mass_msun", "fitted_radius_km")
    )
    extras = {
        "Lambda": source["observed_lambda"],
        "I": source["observed_moment_of_inertia_msun_km2"],
    }
    label = source["name"] + "".join(f", {k} = {x:.4g}" for k, x in extras.items() if x is not None)
    is_bound = source["kind"] == "max_mass_upper_bound"
    return [
        label,
        "< " * is_bound + number(source["observed_mass_msun"], ".3f"),
        mass,
        number(source["observed_radius_km"], ".2f"),
        radius,
        number(source["residual_sigma"], ".1f"),
    ]


def _render_sources(sources: list[Report]) -> Any:
    shown, selection = select_extreme_rows(sources, "residual_sigma", "residuals")
    headings = ["", "M", "fitted", "R", "fitted", "residual (sigma)"]
    return table(f"Sources (Msun, km){selection}", headings, map(_format_source, shown))


def _render_leave_one_out(report: Report) -> Any:
    from eos_tov.results.report_tables import build_leave_one_out_table

    shown, selection = select_extreme_rows(report["leave_one_out"], "tension_sigma", "tensions")
    built = build_leave_one_out_table(shown, report["interval"], selection)
    headings, *rows = ([cell.text for cell in row] for row in (built.headings, *built.rows))
    return table(built.title, headings, rows)


def _render_diagnostics(report: Report) -> Iterator[str]:
    if report["prior_only"]:
        yield "This is the prior, with any theory named below: no star or merger was used."
    if report["constrained_up_to_nsat"]:
        median, lower, upper = _format_interval(report, "constrained_up_to_nsat")
        yield (
            f"No observed star constrains the EoS above {median} n_sat ({lower} to {upper}): there "
            f"the {'network' if report['method'] == 'paper' else 'prior'} only extrapolates."
        )
    if error := report["emulator_error"]:
        yield (
            f"All figures are from the exact solver. The emulator's rms error on this fit was "
            f"{1000 * error['radius_rms_km']:.1f} m and {error['mass_rms_msun']:.4f} Msun."
        )
    if (sampling := report["sampling"]) and not report["prior_only"]:
        ess, error = sampling["effective_sample_size"], sampling["log_evidence_error"]
        log_evidence = format_with_error(sampling["log_evidence"], error)
        yield (
            f"Converged: effective sample size {format_estimate(ess, 0.05 * ess)}. ln Z = "
            f"{log_evidence}, with the mass prior {report['mass_prior']}."
        )


def render_constraints(constraints: Report) -> Iterator[str]:
    if band := constraints["chiral_eft"]:
        yield f"{band['fraction_inside']:.0%} of the samples lie in the chiral-EFT band."
    for entry in constraints["symmetry_energy"]:
        yield f"The residual of {entry['name']} is {entry['residual_sigma']:.1f} sigma."


def render_fit(report: Report) -> Iterator[Any]:
    is_ok = report["status"] == "ok"
    if is_ok:
        yield from _render_intervals(report)
        yield from _render_parameters(report)
    if report["sources"] and not report["prior_only"]:
        yield _render_sources(report["sources"])
    if report["leave_one_out"]:
        yield _render_leave_one_out(report)
    if is_ok:
        yield from _render_diagnostics(report)
        yield from render_constraints(report["constraints"])
    # The first warning of a failed fit is its error.
    yield from (f"Warning: {warning}" for warning in report["warnings"][0 if is_ok else 1 :])
    yield from report["notes"]
    yield f"Wrote {report['out']}: see fit.png."
