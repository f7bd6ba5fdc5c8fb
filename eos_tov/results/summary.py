"""The key figures of a fit, beside the diagnostics that decide whether to give them."""

from typing import Any

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.results.cautions import collect_cautions
from eos_tov.results.constraints import list_constraint_warnings, list_notes, summarize_constraints
from eos_tov.results.data import ResultData
from eos_tov.results.diagnostics import diagnose_fit
from eos_tov.results.intervals import (
    check_tail_samples,
    compute_gaussian_interval,
    compute_interval,
    estimate_interval_errors,
    summarize_samples,
)
from eos_tov.results.leave_one_out import list_leave_one_out_warnings, summarize_leave_one_out
from eos_tov.results.quantities import QUANTITIES
from eos_tov.results.sources import summarize_sources
from eos_tov.units import SATURATION_DENSITY


def summarize_parameters(
    parameters: dict[str, np.ndarray], ess: float, level: float
) -> dict[str, Any]:
    """The interval of each real scalar parameter of the prior."""
    real = {name: x for name, x in parameters.items() if x.ndim == 1 and x.dtype.kind == "f"}
    return {k: interval for k, x in real.items() if (interval := summarize_samples(x, ess, level))}


def _summarize_probabilities(parameters: dict[str, np.ndarray], ess: float) -> dict[str, Any]:
    """The mean of each Boolean one. The error is Agresti and Coull's, which is never zero."""
    probabilities = {}
    for name, values in parameters.items():
        if values.ndim == 1 and values.dtype.kind == "b":
            adjusted = (values.mean() * ess + 2) / (ess + 4)
            error = float(np.sqrt(adjusted * (1 - adjusted) / (ess + 4)))
            probabilities[name] = {"value": float(values.mean()), "monte_carlo_error": error}
    return probabilities


def summarize_fit(result: ResultData) -> dict[str, Any]:
    """Unless `status` is "ok", the figures are None and the first warning says why."""
    settings, observations, checks = result.settings, result.observations, diagnose_fit(result)
    members, sampling, ok = checks.members, result.diagnostics, checks.status == "ok"
    ess, level = result.effective_sample_size, settings.interval
    figures = {quantity.key: members.quantities[quantity.name] for quantity in QUANTITIES}
    gaussian = {key: compute_gaussian_interval(x) if ok else None for key, x in figures.items()}
    densest = np.fmax.reduce(members.source_central_density, axis=1, initial=np.nan)
    figures["constrained_up_to_nsat"] = densest / (
        np.nan if settings.prior_only else SATURATION_DENSITY
    )
    errors = {key: estimate_interval_errors(x, ess, level) for key, x in figures.items()}
    emulator_error = {
        "radius_rms_km": float(np.sqrt(np.mean(members.emulator_radius_error**2))),
        "mass_rms_msun": float(np.sqrt(np.mean(members.emulator_mass_error**2))),
    }
    counts = {status.name.lower(): count for status, count in checks.counts.items()}
    eos = EquationOfState(members.segments, rounding=result.eos_rounding)
    constraints = summarize_constraints(observations, members.log_likelihood, eos)
    warnings = [*collect_cautions(result, checks), *list_constraint_warnings(constraints)]
    if ok and not settings.is_paper:
        warnings += check_tail_samples(ess, level)
    left_out = summarize_leave_one_out(
        result.leave_one_out, observations.names, level if ok else None
    )
    warnings += list_leave_one_out_warnings(left_out or ())
    return {
        "status": checks.status,
        "interval": level,
        **{
            k: compute_interval(x, settings.quantile_rule, level) if ok else None
            for k, x in figures.items()
        },
        "monte_carlo_errors": errors if ok else None,
        **({"gaussian": gaussian} if settings.is_paper else {}),
        "parameters": summarize_parameters(members.parameters, ess, level) if ok else None,
        "probabilities": _summarize_probabilities(members.parameters, ess) if ok else None,
        "max_mass_lower_bound_share": float(members.max_mass_is_lower_bound.mean()),
        "best_chi_squared": checks.best_chi_squared,
        "p_value": checks.p_value,
        "sources": summarize_sources(observations, checks, ess),
        "has_source_draws": result.has_source_draws,
        "leave_one_out": left_out,
        "constraints": constraints,
        "members": {k: n for k, n in counts.items() if settings.is_paper or k != "acausal"},
        "emulator_error": None if settings.method == "posterior" else emulator_error,
        "sampling": sampling._asdict() if sampling else None,
        "warnings": warnings,
        "notes": list_notes(observations),
        "method": settings.method,
        "prior": None if settings.is_paper else settings.prior,
        "prior_options": None if settings.is_paper else dict(settings.prior_options),
        "mass_prior": None if settings.is_paper else settings.mass_prior,
        "terms": list(members.log_likelihood),
        "prior_only": settings.prior_only,
        "device": settings.device,
        "seed": settings.seed,
    }
