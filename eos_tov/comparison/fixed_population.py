"""The evidence of one fixed EoS under a population of masses, which has parameters of its own."""

from dataclasses import dataclass, replace

import numpy as np

from eos_tov.comparison.evidence import Estimate, ModelEvidence, split_evidence
from eos_tov.eos.model import EquationOfState
from eos_tov.errors import EosTovError, InputError
from eos_tov.methods.base import Problem
from eos_tov.methods.posterior import draw_samples
from eos_tov.progress import Progress


@dataclass(frozen=True)
class _FixedEosPrior:
    eos: EquationOfState
    dimension: int = 0

    def build_eos(self, latent: np.ndarray) -> EquationOfState:
        return self.eos[np.zeros(len(latent), int)]


def marginalize_population(
    model: ModelEvidence, eos: EquationOfState, problem: Problem, progress: Progress
) -> ModelEvidence:
    """`model` with the ln Z and the contributions of a run over the population's parameters."""
    problem = problem._replace(prior=_FixedEosPrior(eos))
    try:
        samples = draw_samples(problem, progress, max_steps=problem.settings.steps)
    except InputError:
        raise
    except EosTovError as error:
        failure = str(error)
    else:
        run = samples.sampling
        if run and run.log_evidence is not None and run.effective_sample_size:
            evidence = Estimate(run.log_evidence, run.log_evidence_error or 0.0)
            ess = run.effective_sample_size
            contributions, penalty = split_evidence(evidence, samples.log_likelihood, ess)
            return replace(
                model,
                log_evidence=evidence.value,
                log_evidence_error=evidence.error,
                effective_sample_size=ess,
                contributions=contributions,
                occam_penalty=penalty,
            )
        failure = str(run and run.failure)
    warnings = [f"The sampler of the population failed: {failure}", *model.warnings]
    return replace(model, status="not_converged", contributions={}, warnings=warnings)
