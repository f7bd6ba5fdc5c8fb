"""What limits a dataset other than the solver: python -m eos_tov.bench.dataset --help"""

import json
import os
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import typer

from eos_tov.bench.timing import limit_solver_threads
from eos_tov.compiled import get_code_version
from eos_tov.datasets.build import build_dataset, write_chunks
from eos_tov.datasets.chunks import Chunk, compute_checksum, solve_chunk
from eos_tov.datasets.partial import PartialDataset
from eos_tov.datasets.settings import DatasetSettings, build_dataset_settings
from eos_tov.datasets.workers import open_workers
from eos_tov.priors.draws import draw_parameters
from eos_tov.progress import ignore_progress

_CHUNK_SIZE = 1 << 15  # as on a GPU
_WRITE_BYTES = 1 << 24


def time_disk_write(directory: Path, size: int) -> float:
    """The seconds that a plain sequential write of `size` bytes takes, with its sync."""
    data, path = memoryview(os.urandom(_WRITE_BYTES)), directory / "plain"
    start = time.perf_counter()
    with path.open("wb") as file:
        for offset in range(0, size, len(data)):
            file.write(data[: size - offset])
        file.flush()
        os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    path.unlink()
    return seconds


def _emulate_chunk(settings: DatasetSettings, solved: Chunk, start: int, stop: int) -> Chunk:
    """The host's part of a chunk on a GPU. `solved` stands in for the device's results."""
    prior = settings.get_prior()
    parameters = draw_parameters(prior, settings.seed, start, stop)
    for array in prior.build_spec(parameters):
        array.copy()  # as into a page-locked buffer
    rows = solved.columns["draw"]
    if len(rows) < stop - start:
        for values in parameters.values():
            np.take(values, rows, axis=0)
    return solved._replace(checksum=compute_checksum(solved.columns))


def measure_host_side(prior: str, count: int, directory: Path) -> dict[str, float]:
    """Drawing and writing alone, per second of CPU time and of wall time, with one worker."""
    settings = build_dataset_settings(-(-count // _CHUNK_SIZE) * _CHUNK_SIZE, prior=prior)
    dataset = PartialDataset(directory / "host.h5", settings)
    with limit_solver_threads(1), open_workers(None, ignore_progress) as workers:
        solved = solve_chunk(settings, get_code_version(), 0, _CHUNK_SIZE)
        emulate = partial(_emulate_chunk, settings, solved)
        dataset.restart()
        wall, cpu = time.perf_counter(), time.process_time()
        write_chunks(dataset, workers, emulate, solved, _CHUNK_SIZE, ignore_progress)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    size = dataset.measure_disk_usage()
    dataset.remove()
    return {
        "eos_per_cpu_second": settings.count / cpu,
        "eos_per_second": settings.count / wall,
        "eos_per_second_at_disk_rate": settings.count / time_disk_write(directory, size),
    }


def measure_serial_fraction(prior: str, count: int, directory: Path) -> dict[str, float]:
    """The main thread, which alone writes, over all threads. Start-up is not included."""
    build_dataset(directory / "warm.h5", 1, prior=prior, force=True)
    main_thread, total = time.thread_time(), time.process_time()
    build_dataset(directory / "serial.h5", count, prior=prior)
    main_thread, total = time.thread_time() - main_thread, time.process_time() - total
    (directory / "serial.h5").unlink()
    return {"cpu_seconds": total, "serial_fraction": main_thread / total}


def main(count: int = 1_000_000, prior: str = "smooth", directory: Path | None = None) -> None:
    """The host's rate without a solver, and the serial fraction of a run on the CPU."""
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        report: dict[str, Any] = {
            "host_side": measure_host_side(prior, count, Path(scratch)),
            **measure_serial_fraction(prior, count, Path(scratch)),
        }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    typer.run(main)
