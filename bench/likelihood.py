"""Times sequences and likelihoods, in CPU time per EoS: python -m eos_tov.bench.likelihood

Set NUMBA_NUM_THREADS=1, without which the serial fraction has no meaning.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from eos_tov.defaults import BATCH_RTOL, MIN_MASS
from eos_tov.likelihood.mass_priors import FLAT, POPULATION
from eos_tov.likelihood.registry import build_source_terms
from eos_tov.likelihood.total import Likelihood
from eos_tov.methods.base import RESULT_RTOL
from eos_tov.methods.model import Model
from eos_tov.observations.mock import mock
from eos_tov.priors.registry import get_prior
from eos_tov.solver import backend
from eos_tov.solver.sequences import solve_sequences
from eos_tov.tables.load import load_eos

_EOS_COUNT, _REPEATS = 800, 3


def _measure_call(call: Callable[[], object]) -> dict[str, float]:
    """The serial fraction is the time outside the kernels of the backend and the star solver.

    It is an upper bound on that which holds the GIL.
    """
    run_parallel, kernel_seconds, runs = backend.run_parallel, [0.0], []

    def run_timed(*arguments: Any, **options: Any) -> None:
        start = time.process_time()
        run_parallel(*arguments, **options)
        kernel_seconds[0] += time.process_time() - start

    with (
        patch("eos_tov.solver.backend.run_parallel", run_timed),
        patch("eos_tov.solver.stars.run_parallel", run_timed),
        patch("eos_tov.eos.spec.run_parallel", run_timed),
    ):
        for _ in range(1 + _REPEATS):
            kernel_seconds[0], start = 0.0, time.process_time()
            call()
            runs.append((time.process_time() - start, kernel_seconds[0]))
    seconds, parallel_seconds = min(runs)
    return {
        "microseconds": round(1e6 * seconds / _EOS_COUNT, 1),
        "serial_fraction": round(1 - parallel_seconds / seconds, 3),
    }


def benchmark_likelihood() -> dict[str, dict[str, float]]:
    prior, rng = get_prior("smooth"), np.random.default_rng(0)
    eos = prior.build_eos(rng.standard_normal((_EOS_COUNT, prior.dimension)))
    calls: dict[str, Callable[[], object]] = {
        f"sequences at {rtol:g}": partial(solve_sequences, eos, rtol=rtol)
        for rtol in (BATCH_RTOL, RESULT_RTOL)
    }
    for star_count in 10, 100, 1000:
        terms = build_source_terms(mock(load_eos("SLy"), stars=star_count))
        for mass_prior in FLAT, POPULATION:
            model = Model(prior, Likelihood(terms, mass_prior, MIN_MASS, BATCH_RTOL))
            latent = rng.standard_normal((_EOS_COUNT, model.dimension))
            calls[f"{star_count} stars, {mass_prior}"] = partial(model.evaluate, latent)
    return {name: _measure_call(call) for name, call in calls.items()}


if __name__ == "__main__":
    print(json.dumps(benchmark_likelihood(), indent=2))
