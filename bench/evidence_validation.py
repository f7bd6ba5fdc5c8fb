"""Checks the evidences of `compare` against brute force, and on mocks with a known answer.

python -m eos_tov.bench.evidence_validation [OBSERVATIONS]
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.special import logsumexp

import eos_tov as et
from eos_tov.comparison.evidence import Estimate

PRIORS = ("smooth", "polytrope", "spectral", "metamodel", "phase-transition", "quark", "neural")
_BATCH_SIZE = 10_000


def sum_over_prior(name: str, data: et.Observations, count: int) -> Estimate:
    """ln of the mean likelihood of at least `count` valid draws."""
    prior, rng, values = et.get_prior(name), np.random.default_rng(12345), np.empty(0)
    while len(values) < count:
        eos = prior.build_eos(rng.standard_normal((_BATCH_SIZE, prior.dimension)))
        values = np.append(values, et.log_likelihood(eos[np.flatnonzero(eos.is_valid)], data))
    weights = np.exp(values - logsumexp(values))
    error = np.sqrt(weights @ weights - 1 / len(values))
    return Estimate(float(logsumexp(values) - np.log(len(values))), float(error))


def check_brute_force(data: et.Observations, count: int, seed_count: int) -> None:
    for name in PRIORS:
        expected = sum_over_prior(name, data, count)
        models = [et.compare(data, priors=name, seed=seed)[name] for seed in range(seed_count)]
        values, errors = np.array([(x.log_evidence, x.log_evidence_error) for x in models], float).T
        sigmas = (values - expected.value) / np.hypot(errors, expected.error)
        print(
            f"{name}: brute force {expected.value:.3f} +- {expected.error:.3f}; compare "
            f"{values[0]:.3f} +- {errors[0]:.3f}; sigmas of each seed {sigmas.round(1)}",
            flush=True,
        )


def check_mocks(seed_count: int) -> None:
    truths = {name: et.load_eos(name) for name in ("SLy", "DD2")}
    truths["DD2 with a transition"] = et.build_hybrid_eos(truths["DD2"], 0.36, 0.9, 1.0)
    for name, truth in truths.items():
        for seed in range(seed_count):
            data = et.mock(truth, seed=seed, stars=15, noise=0.02, even=True)
            comparison = et.compare(data, priors=["phase-transition", "smooth"], members=400)
            factor = comparison.compute_log_bayes_factor("phase-transition", "smooth")
            statuses = [model.status for model in comparison.models]
            print(f"{name}, mock {seed}: ln B = {factor}; {statuses}", flush=True)


def main(
    observations: Annotated[Path | None, typer.Argument(help="Without it, mocks are run.")] = None,
    draws: int = 80_000,
    seeds: int = 3,
) -> None:
    if observations is None:
        check_mocks(seeds)
    else:
        check_brute_force(et.load_observations(observations), draws, seeds)


if __name__ == "__main__":
    typer.run(main)
