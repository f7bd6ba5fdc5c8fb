"""The result of a comparison, and its summary."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from eos_tov.comparison.evidence import Estimate, ModelEvidence, Ranking
from eos_tov.errors import require
from eos_tov.io.metadata import build_format_metadata
from eos_tov.methods.base import FitSettings
from eos_tov.observations.model import Observations
from eos_tov.results.constraints import list_notes
from eos_tov.results.quantities import QUANTITIES

FORMAT_VERSION = 1
# A few thousand samples of a source reach about this far. Beyond it, its density is a stand-in.
_TAIL_SIGMAS = 3.5


class OmittedTerm(NamedTuple):
    name: str
    reason: str


def _replace_nonfinite(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _list_tables(ranking: Ranking) -> list[dict[str, Any]]:
    rows = zip(ranking.name, *(column.tolist() for column in ranking[1:]), strict=True)
    return [dict(zip(Ranking._fields, map(_replace_nonfinite, row), strict=True)) for row in rows]


def _list_warnings(model: ModelEvidence) -> Iterator[str]:
    yield from model.warnings
    if model.log_evidence is None:
        return
    if model.kind == "tables" and not model.contributions:
        yield (
            "ln Z is exact for these tables. As an estimate for a prior that they were drawn from, "
            "it may be too low by much more than its error."
        )
    if far := [name for name, sigmas in model.residuals.items() if sigmas > _TAIL_SIGMAS]:
        yield (
            f"It lies over {_TAIL_SIGMAS:g} sigma from {', '.join(far)}. There ln Z depends on the "
            "assumed tails of the data: read it as an exclusion, and not as odds."
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison:
    """`models` are in the order given, priors first. Index it by a model's name."""

    models: Sequence[ModelEvidence]
    observations: Observations  # without the omitted terms
    terms: Sequence[str]
    omitted_terms: Sequence[OmittedTerm]
    settings: FitSettings  # its fields that name a prior do not apply

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(model.name for model in self.models)}>"

    def __getitem__(self, name: str) -> ModelEvidence:
        by_name = {model.name: model for model in self.models}
        require(name in by_name, f"no model is named {name!r}. Choose from {', '.join(by_name)}.")
        return by_name[name]

    @property
    def ranked(self) -> list[ModelEvidence]:
        """From the highest ln Z down, and then the models that have none."""
        return sorted(self.models, key=lambda x: (x.log_evidence is None, -(x.log_evidence or 0)))

    def compute_log_bayes_factor(self, name: str, other: str) -> Estimate | None:
        """ln(Z of `name` / Z of `other`); None unless both have a ln Z."""
        a, b = self[name], self[other]
        if a.log_evidence is None or b.log_evidence is None:
            return None
        error = 0.0 if a is b else math.hypot(a.log_evidence_error or 0, b.log_evidence_error or 0)
        return Estimate(a.log_evidence - b.log_evidence, error)

    def _summarize_model(self, model: ModelEvidence, reference: str) -> dict[str, Any]:
        def describe(key: str, estimate: Estimate | None) -> dict[str, float | None]:
            return dict(zip((key, f"{key}_error"), estimate or (None, None), strict=True))

        contributions = [
            {
                "name": term,
                **describe("log_likelihood", model.contributions.get(term)),
                "residual_sigma": model.residuals.get(term),
            }
            for term in self.terms
        ]
        return {
            "name": model.name,
            "kind": model.kind,
            "status": model.status,
            "log_evidence": model.log_evidence,
            "log_evidence_error": model.log_evidence_error,
            **describe("log_bayes_factor", self.compute_log_bayes_factor(model.name, reference)),
            "effective_sample_size": model.effective_sample_size,
            **{x.key: model.figures.get(x.key) for x in QUANTITIES},
            "monte_carlo_errors": {x.key: model.monte_carlo_errors.get(x.key) for x in QUANTITIES},
            "contributions": contributions,
            **describe("occam_penalty", model.occam_penalty),
            "constraints": model.constraints,
            "probabilities": dict(model.probabilities),
            "prior_options": dict(model.prior_options),
            "warnings": list(_list_warnings(model)),
            "notes": list(model.notes),
            **({} if model.ranking is None else {"tables": _list_tables(model.ranking)}),
        }

    def summary(self) -> dict[str, Any]:
        """As `eos-tov compare --json` prints it. Bayes factors are against the best model."""
        best = self.ranked[0]
        return {
            **build_format_metadata("comparison", FORMAT_VERSION),
            "models": [self._summarize_model(model, best.name) for model in self.models],
            "reference": None if best.log_evidence is None else best.name,
            "terms": list(self.terms),
            "omitted_terms": [term._asdict() for term in self.omitted_terms],
            "notes": list_notes(self.observations),
            "interval": self.settings.interval,
            "mass_prior": self.settings.mass_prior,
            "min_mass": self.settings.min_mass,
            "seed": self.settings.seed,
        }
