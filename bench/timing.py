"""Timing on a shared machine. External peers load this file too, without eos-tov or Numba."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

_MIN_SAMPLING_SECONDS = 0.01


class Measurement(NamedTuple):
    stars: Any  # (3, n_eos, n_stars): M, R and Lambda
    seconds: float
    compile_seconds: float  # the extra time of the first call


def time_call(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def _sample_best_time(call: Callable[[], object]) -> float:
    """A short call is repeated, so that it runs with warm caches as it would in a loop."""
    deadline, best = time.perf_counter() + _MIN_SAMPLING_SECONDS, time_call(call)[1]
    while time.perf_counter() < deadline:
        best = min(best, time_call(call)[1])
    return best


def measure_best_times(calls: Sequence[Callable[[], object]], repeats: int = 3) -> list[float]:
    """The minimum wall time of each call. They are interleaved, so that load affects them alike."""
    rounds = [[_sample_best_time(call) for call in calls] for _ in range(repeats)]
    return [min(column) for column in zip(*rounds, strict=True)]


def measure_solvers(solvers: Sequence[Callable[[], Any]], repeats: int) -> list[Measurement]:
    first_calls = [time_call(solve) for solve in solvers]
    best_times = measure_best_times(solvers, repeats)
    return [
        Measurement(stars, best, max(0.0, first - best))
        for (stars, first), best in zip(first_calls, best_times, strict=True)
    ]


@contextmanager
def limit_solver_threads(count: int) -> Iterator[None]:
    import numba

    previous = numba.get_num_threads()
    numba.set_num_threads(count)
    try:
        yield
    finally:
        numba.set_num_threads(previous)
