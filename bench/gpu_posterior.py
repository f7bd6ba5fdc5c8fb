"""Checks a posterior of many mergers on the GPU against the CPU, and times it."""

import time
from typing import Any

import numpy as np

from eos_tov.api.options import plan_fit
from eos_tov.methods.model import Model
from eos_tov.methods.posterior import draw_samples
from eos_tov.observations.mock import mock
from eos_tov.progress import ignore_progress
from eos_tov.tables.load import load_eos

_MAX_DIFFERENCE = 0.1  # in ln L: the solvers' errors, summed over every merger


def compare_models(gpu: Model, cpu: Model, latent: np.ndarray) -> dict[str, Any]:
    """The largest differences between their evaluations, and the time of each per EoS."""
    results, seconds = [], {}
    for model in gpu, cpu:
        model.evaluate(latent[:1])  # compiles
        start = time.perf_counter()
        results.append(model.evaluate(latent))
        seconds[model.device] = (time.perf_counter() - start) / len(latent)
    actual, expected = results
    is_same = actual.log_likelihood == expected.log_likelihood  # also where both are -inf
    difference = np.abs(actual.log_likelihood[~is_same] - expected.log_likelihood[~is_same])
    scale = _MAX_DIFFERENCE + 1e-3 * (expected.log_likelihood.max() - expected.log_likelihood)
    return {
        "seconds_per_eos": seconds,
        "max_log_likelihood_difference": float(difference.max(initial=0)),
        "max_feature_difference": float(np.abs(actual.features - expected.features).max()),
        "agrees": bool((difference < scale[~is_same]).all()),
    }


def benchmark_posterior(
    merger_count: int = 200, member_count: int = 2000, device: str = "cuda"
) -> dict[str, Any]:
    """`seconds` is the time to draw the samples, once the kernels are compiled.

    The samples are then evaluated again on both devices.
    """
    plan = plan_fit({"method": "posterior", "members": member_count, "device": device})
    problem = plan.build_problem(mock(load_eos("SLy"), mergers=merger_count, masses="clustered"), 0)
    gpu, cpu = (Model(problem.prior, problem.build_likelihood(), x) for x in (device, "cpu"))
    start = time.perf_counter()
    gpu.evaluate(np.random.default_rng(0).standard_normal((member_count, gpu.dimension)))
    started = time.perf_counter()
    samples = draw_samples(problem, ignore_progress, max_steps=plan.settings.steps)
    return {
        "start_up_seconds": started - start,
        "seconds": time.perf_counter() - started,
        "sampling": samples.sampling and samples.sampling._asdict(),
        **compare_models(gpu, cpu, samples.latent),
    }
