"""A mixture of leave-one-out posteriors (Silva & Zanella 2022, arXiv:2209.09190).

    q(EoS) = prior x the sum over i of  a_i x the product over j != i of L_j

It covers every one of them, so the weights that lead from q to each are bounded. The weights 1/L_i
that lead there from the full posterior are not.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from eos_tov.likelihood.total import Likelihood
from eos_tov.methods.base import Problem, Samples
from eos_tov.methods.posterior import draw_samples
from eos_tov.progress import Progress


def sum_other_columns(values: np.ndarray) -> np.ndarray:
    """For each column, the sum of all the others. Subtraction would fail on minus infinity."""
    padded = np.pad(values, [(0, 0), (1, 1)])
    return padded[:, :-2].cumsum(axis=1) + padded[:, :1:-1].cumsum(axis=1)[:, ::-1]


def compute_log_mixture(log_without: np.ndarray, log_coefficients: np.ndarray) -> np.ndarray:
    return np.logaddexp.reduce(log_without + log_coefficients, axis=1)


@dataclass(frozen=True, kw_only=True)
class _MixtureLikelihood(Likelihood):
    columns: list[int]  # of the terms that are left out, one at a time
    log_coefficients: np.ndarray

    def evaluate_terms(self, sequences: Any, latent: np.ndarray | None = None) -> np.ndarray:
        """A mixture does not factorize, so the first column holds it all."""
        values = super().evaluate_terms(sequences, latent)
        log_without, out = sum_other_columns(values)[:, self.columns], np.zeros_like(values)
        out[:, 0] = compute_log_mixture(log_without, self.log_coefficients)
        return out


def draw_mixture_samples(
    problem: Problem, log_coefficients: Mapping[str, float], progress: Progress, *, max_steps: int
) -> Samples:
    """`log_coefficients` has ln a_i by the name of each term to leave out. One term is a refit."""
    full = problem.build_likelihood()
    column = {name: index for index, name in enumerate(full.names)}
    mixture = _MixtureLikelihood(
        **{field.name: getattr(full, field.name) for field in fields(full) if field.init},
        columns=[column[name] for name in log_coefficients],
        log_coefficients=np.array(list(log_coefficients.values())),
    )

    class MixtureProblem(Problem):
        def build_likelihood(self) -> Likelihood:
            return mixture

    return draw_samples(MixtureProblem(*problem), progress, max_steps=max_steps)
