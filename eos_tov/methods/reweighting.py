"""The posterior over a set of tables: each one's weight is its likelihood."""

import math
from itertools import groupby
from typing import NamedTuple, cast

import numpy as np

from eos_tov.blocks import run_in_blocks
from eos_tov.errors import EosTovError
from eos_tov.methods.base import MemberStatus, Problem, Samples
from eos_tov.priors.smooth import GRID
from eos_tov.priors.tables import TablePrior
from eos_tov.progress import Progress
from eos_tov.sampling.diagnostics import (
    compute_kish_ess,
    normalize_weights,
    resample_systematically,
)
from eos_tov.sampling.samples import SamplerDiagnostics

ALGORITHM = "reweighting"
MIN_ESS = 40  # one effective table in each tail of a 95% interval


class WeightedTables(NamedTuple):
    """An entry for each table of the prior."""

    log_likelihood: dict[str, np.ndarray]  # by term
    total_log_likelihood: np.ndarray
    radius_1p4: np.ndarray
    max_mass: np.ndarray

    @property
    def is_excluded(self) -> bool:
        return bool(np.isneginf(self.total_log_likelihood).all())

    @property
    def weights(self) -> np.ndarray:
        return normalize_weights(self.total_log_likelihood)


def weigh_tables(problem: Problem, progress: Progress) -> WeightedTables:
    prior, likelihood = cast(TablePrior, problem.prior), problem.build_likelihood()
    tables, count = prior.tables, len(prior.tables)
    values, stars = np.empty((count, len(likelihood.terms))), np.empty((2, count))
    progress("Solving the tables", 0, 0)
    # A batch has one rounding, and is as long as its longest table.
    order = sorted(range(count), key=lambda i: (tables[i].rounding, len(tables[i].segments)))
    for _, group in groupby(order, key=lambda i: tables[i].rounding):
        indices = np.array(list(group))

        def evaluate_block(rows: slice, indices: np.ndarray = indices) -> None:
            sequences = likelihood.solve(prior.stack(indices[rows]))
            values[indices[rows]] = likelihood.evaluate_terms(sequences)
            stars[:, indices[rows]] = sequences.interpolate("radius", 1.4), sequences.max_mass

        run_in_blocks(evaluate_block, len(indices))
    values = likelihood.remove_floors(values)
    return WeightedTables(dict(zip(likelihood.names, values.T, strict=True)), values.sum(1), *stars)


def resample_tables(problem: Problem, weighted: WeightedTables) -> Samples:
    """The error of ln Z takes the tables for independent draws from some prior."""
    prior, count = cast(TablePrior, problem.prior), problem.settings.members
    table_count = len(prior.tables)
    if weighted.is_excluded:
        raise EosTovError(
            f"each of the {table_count:,} tables of {prior.name} has zero likelihood."
        )
    ess = compute_kish_ess(weighted.weights)
    is_enough = round(ess, 6) >= MIN_ESS
    failure = (
        f"The {table_count:,} tables have an effective sample size of {ess:.1f}, and intervals "
        f"need {MIN_ESS}"
    )
    diagnostics = SamplerDiagnostics(
        converged=is_enough,
        algorithm=ALGORITHM,
        failure=None if is_enough else failure,
        effective_sample_size=min(ess, count),
        log_evidence=float(
            np.logaddexp.reduce(weighted.total_log_likelihood) - math.log(table_count)
        ),
        log_evidence_error=math.sqrt(max(1 / ess - 1 / table_count, 0)),
        likelihood_evaluations=table_count,
    )
    rng = np.random.default_rng([problem.settings.seed, 1])
    chosen = resample_systematically(weighted.weights, count, rng)
    return Samples(
        prior.stack(chosen),
        GRID,
        np.empty((count, 0)),
        {"table_index": chosen},
        {name: values[chosen] for name, values in weighted.log_likelihood.items()},
        np.full(count, MemberStatus.CONVERGED, np.uint8),
        sampling=diagnostics,
    )
