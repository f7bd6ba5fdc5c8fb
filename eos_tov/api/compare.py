"""Comparing priors and fixed EoSs by their evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack, cast

from eos_tov.api.candidates import Candidate, EosOption, OneOrMany, PriorOption, resolve_candidates
from eos_tov.api.comparison_report import check_comparison_outputs, write_comparison
from eos_tov.api.fitting import resolve_observations
from eos_tov.api.options import FitOptions, FitPlan, InferenceOptions, check_option_names, plan_fit
from eos_tov.comparison.evidence import ModelEvidence
from eos_tov.comparison.models import evaluate_eos, evaluate_prior, evaluate_tables
from eos_tov.comparison.result import Comparison, OmittedTerm
from eos_tov.eos.model import EquationOfState
from eos_tov.errors import require
from eos_tov.io.atomic import PathLike
from eos_tov.likelihood.applicability import find_inapplicable_terms
from eos_tov.likelihood.total import check_min_mass
from eos_tov.methods.base import Problem
from eos_tov.observations.model import Observations
from eos_tov.progress import Progress, ignore_progress


def _select_common_terms(
    data: Observations, candidates: Sequence[Candidate]
) -> tuple[Observations, list[OmittedTerm]]:
    omitted = []
    for name, model in candidates:
        for terms in find_inapplicable_terms(data, model):
            omitted += [OmittedTerm(term, f"{name} {terms.cause}") for term in terms.names]
            data = terms.remove(data)
    return data, omitted


def _build_problem(plan: FitPlan, candidate: Candidate, data: Observations) -> Problem:
    plan = replace(plan, theory=Observations(()))  # `data` has what applies of it
    if not isinstance(candidate.model, EquationOfState):
        plan = plan.replace_prior(candidate.model)
    return plan.build_problem(data, plan.settings.seed)


def _evaluate_candidate(
    candidate: Candidate, problem: Problem, progress: Progress
) -> ModelEvidence:
    name, model = candidate

    def report_progress(stage: str, done: int, total: int) -> None:
        progress(f"{name}: {stage}", done, total)

    if isinstance(model, EquationOfState):
        return evaluate_eos(name, model, problem, report_progress)
    evaluate = evaluate_tables if candidate.kind == "tables" else evaluate_prior
    return evaluate(name, problem, report_progress)


def compare(
    observations: PathLike | Observations,
    *,
    priors: OneOrMany[PriorOption] = (),
    eos: OneOrMany[EosOption] = (),
    prior_options: Mapping[str, Any] | None = None,
    columns: str | None = None,
    units: str | None = None,
    surface: str = "auto",
    allow_coarse: bool = False,
    skip_unreadable: bool = False,
    out: PathLike | None = None,
    plot: PathLike | None = None,
    force: bool = False,
    progress: Progress = ignore_progress,
    **options: Unpack[InferenceOptions],
) -> Comparison:
    """ln Z, Bayes factors and key figures of each model, on the terms that apply to all of them.

    `priors` are names, prior objects, batches of EoSs, or directories and archives of tables.
    `eos` are fixed EoSs. A dict gives them names. `prior_options` go to each named prior that has
    them, and `columns` to `skip_unreadable` to every table. A model that does not converge raises
    nothing: it has a `status`, and no ln Z. The directory `out` and the figure `plot` are written
    together.
    """
    check_option_names(options, InferenceOptions)
    plan = plan_fit(cast(FitOptions, {**options, "method": "posterior"}))
    check_comparison_outputs(out, plot, force=force)
    data = resolve_observations(observations, options, progress).merge_theory(plan.theory)
    check_min_mass(data, plan.settings.min_mass)
    table_options: dict[str, Any] = {
        "columns": columns,
        "units": units,
        "surface": surface,
        "allow_coarse": allow_coarse,
        "skip_unreadable": skip_unreadable,
    }
    candidates = resolve_candidates(priors, eos, prior_options, table_options, progress)
    names, kinds = [x.name for x in candidates], [x.kind for x in candidates]
    check_comparison_outputs(out, plot, names, kinds, force=force)
    data, omitted = _select_common_terms(data, candidates)
    problems = [_build_problem(plan, candidate, data) for candidate in candidates]
    terms = problems[0].build_likelihood().names
    require(terms, "no term of the likelihood applies to all of the models. Add observations.")
    comparison = Comparison(
        models=[_evaluate_candidate(*x, progress) for x in zip(candidates, problems, strict=True)],
        observations=data,
        terms=list(dict.fromkeys([*data.names, *terms])),
        omitted_terms=omitted,
        settings=problems[0].settings,
    )
    if out is not None or plot is not None:
        progress("Writing", 0, 0)
        write_comparison(comparison, out, plot, force=force)
    return comparison
