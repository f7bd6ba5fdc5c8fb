"""Checks the GPU against the CPU, and times it: python -m eos_tov.bench.gpu --help

It needs no TensorFlow. It exits 1 if the two disagree by more than their tolerances.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import typer

from eos_tov.bench.dataset import time_disk_write
from eos_tov.bench.gpu_posterior import benchmark_posterior
from eos_tov.bench.peers.external import inspect_peer_environment
from eos_tov.bench.timing import measure_best_times
from eos_tov.bench.workloads import build_polytrope_workload, compute_max_errors
from eos_tov.datasets.build import build_dataset
from eos_tov.datasets.file import load_dataset
from eos_tov.defaults import BATCH_RTOL
from eos_tov.eos.model import EquationOfState
from eos_tov.errors import InputError, require
from eos_tov.priors.draws import draw_eos
from eos_tov.priors.smooth import GRID
from eos_tov.solver.cpu import select_precision
from eos_tov.solver.device import get_gpu_name, load_cuda_driver
from eos_tov.solver.stars import solve_stars

_CHECKED_EOS_COUNT = 20_000
_JESTER_EOS_COUNT, _JESTER_ROWS = 1024, 200


def _time_kernel(eos: EquationOfState, repeats: int) -> float:
    """With the inputs already on the device, and the outputs left there."""
    driver = load_cuda_driver()
    stream, shape = driver.cuda.stream(), (len(eos), len(GRID))
    tables = eos.tables, eos.tables.astype(select_precision(BATCH_RTOL).dtype)
    inputs = [driver.cuda.to_device(array) for array in (*tables, GRID.reshape(1, -1))]
    outputs = driver.cuda.device_array((3, *shape)), driver.cuda.device_array(shape, np.uint8)

    def run_kernel() -> None:
        driver.enqueue_stars(*inputs, BATCH_RTOL, *outputs, stream)
        stream.synchronize()

    return measure_best_times([run_kernel], repeats)[0]


def _compare_with_cpu(eos: EquationOfState) -> dict[str, Any]:
    stars, truth = solve_stars(eos, GRID, device="cuda"), solve_stars(eos, GRID, rtol=1e-7)
    is_massive = truth.mass > 0.5
    errors = np.abs(np.array(stars[1:4]) / truth[1:4] - 1)[:, is_massive].max(axis=1, initial=0)
    return {
        "max_relative_error": dict(zip(("mass", "radius", "lambda"), errors.tolist(), strict=True)),
        "agrees": bool((errors <= BATCH_RTOL * np.array([1, 1, 10])).all()),
    }


def _compare_datasets(prior: str, count: int, directory: str) -> bool:
    gpu, cpu = (Path(directory, f"{device}.h5") for device in ("cuda", "cpu"))
    for path in (gpu, cpu):
        build_dataset(path, count, prior=prior, mass_cut=0, device=path.stem, force=True)
    actual, expected = load_dataset(gpu), load_dataset(cpu)
    return np.array_equal(actual.draw, expected.draw) and bool(
        np.allclose(actual.pressure, expected.pressure, rtol=1e-10, atol=0)
        and not (np.abs(actual.mass / expected.mass - 1) > 4 * BATCH_RTOL).any()
        and (actual.stable != expected.stable).mean() < 0.01
    )


def benchmark_gpu(prior: str, count: int, repeats: int = 3) -> dict[str, Any]:
    eos = draw_eos(prior, count)
    comparison, stars = _compare_with_cpu(eos[:_CHECKED_EOS_COUNT]), count * len(GRID)
    with tempfile.TemporaryDirectory() as directory:
        comparison["agrees"] &= _compare_datasets(prior, min(count, _CHECKED_EOS_COUNT), directory)
        out = Path(directory, "dataset.h5")
        calls = {
            "solve_stars": lambda: solve_stars(eos, GRID, device="cuda"),
            "solve_stars_cpu": lambda: solve_stars(eos, GRID),
            "build_dataset": lambda: build_dataset(
                out, count, prior=prior, device="cuda", force=True
            ),
        }
        seconds = dict(zip(calls, measure_best_times(list(calls.values()), repeats), strict=True))
        size = out.stat().st_size
        disk_seconds = time_disk_write(Path(directory), size)
    seconds["kernel"] = _time_kernel(eos, repeats)
    return {
        "million_stars_per_second": {k: stars / s / 1e6 for k, s in seconds.items()},
        "megabytes_per_second": {
            "build_dataset": size / seconds["build_dataset"] / 1e6,
            "disk": size / disk_seconds / 1e6,
        },
        **comparison,
    }


def _benchmark_jester(python: str) -> dict[str, Any]:
    """On polytropes, at its faster setting. It fails unless JAX finds a GPU."""
    environment = inspect_peer_environment(python)
    peers = [peer for peer in environment.peers if peer.name == "jester"]
    require(peers, f"`peer_python` is {python}, which has no jesterTOV installed.")
    workload = build_polytrope_workload(_JESTER_EOS_COUNT, seed=0)
    measurement = environment.measure_peer(peers[0], workload, _JESTER_ROWS, 3, platform="cuda")
    return {
        "million_stars_per_second": workload.density.size / measurement.seconds / 1e6,
        "max_relative_error": compute_max_errors(measurement.stars, workload.compute_truth()),
    }


def main(
    count: int = typer.Argument(500_000),
    peer_python: str | None = typer.Option(None, help="A Python with jester and JAX for CUDA."),
) -> None:
    try:
        report: dict[str, Any] = {"device": get_gpu_name()}
        checks = {prior: benchmark_gpu(prior, count) for prior in ("polytrope", "smooth")}
        checks["posterior"] = benchmark_posterior()
        report |= checks | {"jester": peer_python and _benchmark_jester(peer_python)}
    except InputError as error:
        raise SystemExit(f"Error: {error}") from None
    print(json.dumps(report, indent=2))
    raise typer.Exit(0 if all(check["agrees"] for check in checks.values()) else 1)


if __name__ == "__main__":
    typer.run(main)
