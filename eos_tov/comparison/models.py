"""The evidence of each kind of model: a prior, a set of tables, or one fixed EoS."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from eos_tov.comparison.evidence import Estimate, ModelEvidence, Ranking, split_evidence
from eos_tov.comparison.fixed_population import marginalize_population
from eos_tov.eos.model import EquationOfState
from eos_tov.errors import EosTovError, InputError
from eos_tov.likelihood.mass_priors import FLAT
from eos_tov.likelihood.registry import build_source_terms
from eos_tov.likelihood.term import select_rtol
from eos_tov.methods.base import RESULT_RTOL, Problem
from eos_tov.methods.posterior import draw_samples
from eos_tov.methods.reweighting import WeightedTables, resample_tables, weigh_tables
from eos_tov.priors.tables import TablePrior
from eos_tov.progress import Progress
from eos_tov.results.constraints import summarize_constraints
from eos_tov.results.intervals import LEVELS
from eos_tov.results.observables import compute_observables
from eos_tov.results.quantities import QUANTITIES
from eos_tov.results.result import FitResult
from eos_tov.sampling.diagnostics import compute_kish_ess
from eos_tov.solver.sequences import StellarSequences, solve_sequences


def _summarize_result(name: str, kind: str, result: FitResult) -> ModelEvidence:
    summary, sampling = result.summary(), result.sampling
    model = ModelEvidence(
        name=name,
        kind=kind,
        status=summary["status"],
        prior_options=summary["prior_options"],
        warnings=summary["warnings"],
        result=result,
    )
    if sampling["log_evidence"] is None:
        return replace(model, status="not_converged")
    evidence = Estimate(sampling["log_evidence"], sampling["log_evidence_error"])
    ess = sampling["effective_sample_size"]
    model = replace(
        model,
        log_evidence=evidence.value,
        log_evidence_error=evidence.error,
        effective_sample_size=ess,
        figures={x.key: summary[x.key] for x in QUANTITIES},
        monte_carlo_errors=summary["monte_carlo_errors"] or {},
        probabilities=summary["probabilities"] or {},
        residuals={source["name"]: source["residual_sigma"] for source in summary["sources"]},
    )
    if not sampling["converged"]:  # too few tables have weight
        return model
    contributions, penalty = split_evidence(evidence, result.members.log_likelihood, ess)
    return replace(
        model,
        contributions=contributions,
        occam_penalty=penalty,
        constraints=summary["constraints"],
    )


def evaluate_prior(name: str, problem: Problem, progress: Progress) -> ModelEvidence:
    """A prior that cannot be sampled does not end the comparison of the others."""
    try:
        samples = draw_samples(problem, progress, max_steps=problem.settings.steps)
    except InputError:
        raise
    except EosTovError as error:
        return ModelEvidence(
            name=name,
            kind="prior",
            status="not_converged",
            prior_options=problem.settings.prior_options,
            warnings=[f"The sampler failed: {error}"],
        )
    progress("Solving every sample", 0, 0)
    return _summarize_result(name, "prior", compute_observables(problem, samples))


def _rank_tables(prior: TablePrior, weighted: WeightedTables) -> Ranking:
    total = weighted.total_log_likelihood
    order = np.argsort(-total, kind="stable")
    weights = np.zeros(len(total)) if weighted.is_excluded else weighted.weights
    columns = (x[order] for x in (total, weights, weighted.radius_1p4, weighted.max_mass))
    return Ranking([prior.tables[index].name for index in order], *columns)


def evaluate_tables(name: str, problem: Problem, progress: Progress) -> ModelEvidence:
    prior, weighted = cast(TablePrior, problem.prior), weigh_tables(problem, progress)
    if weighted.is_excluded:
        warnings = ["Every table has zero likelihood."]
        model = ModelEvidence(name=name, kind="tables", status="excluded", warnings=warnings)
    else:
        result = compute_observables(problem, resample_tables(problem, weighted))
        model = _summarize_result(name, "tables", result)
        model = replace(model, effective_sample_size=compute_kish_ess(weighted.weights))
    return replace(model, ranking=_rank_tables(prior, weighted), notes=prior.notes)


def _check_fixed_stars(sequences: StellarSequences) -> Iterator[str]:
    if sequences.max_mass_is_lower_bound[0]:
        yield "It ends while its stars still gain mass, so its Mmax is a lower bound."
    if sequences.max_mass_density[0] >= 0.999 * sequences.eos.causal_limit[0]:
        yield (
            f"Its sound speed reaches c in the star of {sequences.max_mass[0]:.3f} Msun. Heavier "
            "stars are acausal, and do not count."
        )
    if sequences.count_at_mass(1.4)[0] > 1:
        yield "It has twin stars at 1.4 Msun; the less dense is reported."


def evaluate_eos(
    name: str, eos: EquationOfState, problem: Problem, progress: Progress
) -> ModelEvidence:
    """With no parameters, Z is the likelihood. The problem's prior is not used."""
    likelihood, data = problem.build_likelihood(), problem.observations
    # What the flat prior excludes, every population does too.
    has_population = likelihood.dimension > 0
    mass_prior = FLAT if has_population else likelihood.mass_prior
    likelihood = replace(likelihood, mass_prior=mass_prior, rtol=select_rtol(likelihood.terms))
    values = likelihood.remove_floors(likelihood.evaluate(eos[:], device=problem.settings.device))[
        0
    ]
    each_term = dict(zip(likelihood.names, values.tolist(), strict=True))
    sequences = solve_sequences(eos, min_mass=likelihood.min_mass, rtol=RESULT_RTOL)
    figures = {x.key: float(x.compute(sequences)[0]) for x in QUANTITIES}
    misfits = {x.name: float(x.match(sequences).chi_squared[0]) for x in build_source_terms(data)}
    model = ModelEvidence(
        name=name,
        kind="eos",
        status="ok",
        figures={
            k: dict.fromkeys(LEVELS, x) if np.isfinite(x) else None for k, x in figures.items()
        },
        contributions={k: Estimate(x, 0.0) for k, x in each_term.items() if np.isfinite(x)},
        residuals={k: x**0.5 for k, x in misfits.items() if np.isfinite(x)},
        constraints=summarize_constraints(data, {}, eos[:]),
        warnings=list(_check_fixed_stars(sequences)),
        notes=[f"{name}: {text}" for text in (eos.source, *eos.notes) if text],
    )
    if excluding := [term for term in each_term if term not in model.contributions]:
        cause = f"It has zero likelihood under {', '.join(excluding)}."
        model = replace(model, status="excluded", warnings=[cause, *model.warnings])
        return replace(model, contributions={}) if has_population else model
    if has_population:
        return marginalize_population(model, eos, problem, progress)
    return replace(
        model,
        log_evidence=float(values.sum()),
        log_evidence_error=0.0,
        occam_penalty=Estimate(0.0, 0.0),
    )
