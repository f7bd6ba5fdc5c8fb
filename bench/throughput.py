"""The solver's CPU time per EoS on the `smooth` prior: python -m eos_tov.bench.throughput

It uses only the public interface, so `python -P bench/throughput.py` also times another release.
"""

import json
import time

import numba
import numpy as np

import eos_tov as et

_EOS_COUNT, _REPEATS = 1000, 10


def measure_microseconds(eos: et.EquationOfState, density: np.ndarray, rtol: float) -> float:
    times = []
    for _ in range(_REPEATS):
        start = time.thread_time()
        et.solve_stars(eos, density, rtol=rtol)
        times.append(time.thread_time() - start)
    return 1e6 * min(times) / len(eos)


def main() -> None:
    """A dataset's grid, and rows of densities like those in the rounds of a fit."""
    numba.set_num_threads(1)
    eos, rng = et.draw_eos("smooth", _EOS_COUNT), np.random.default_rng(0)
    densities = {"grid": np.geomspace(0.16, 1.92, 32)} | {
        f"{count} stars": np.sort(0.25 * 5 ** rng.random((_EOS_COUNT, count))) for count in (5, 40)
    }
    report = {
        f"{name}, rtol {rtol:.0e}": round(measure_microseconds(eos, density, rtol), 2)
        for rtol in (1e-4, 1e-6)
        for name, density in densities.items()
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
