"""Building a dataset."""

import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import Any

from eos_tov.compiled import get_code_version
from eos_tov.datasets.chunks import Chunk, DrawCounts, solve_chunk
from eos_tov.datasets.file import read_header
from eos_tov.datasets.partial import PartialDataset, check_same_settings
from eos_tov.datasets.settings import build_dataset_settings
from eos_tov.datasets.workers import Workers, open_workers
from eos_tov.errors import require
from eos_tov.io.atomic import PathLike, check_output_path, lock_output
from eos_tov.progress import Progress, ignore_progress

_STARS_PER_CHUNK = {"cpu": 1 << 17, "cuda": 1 << 20}  # an H100 runs 150,000 threads at a time
_MAX_GPU_HOST_THREADS = 8  # each holds about 250 MB on the device
_SAMPLE_DRAWS = 256
_SYNC_INTERVAL_SECONDS = 0.5


def _check_disk_space(partial_dataset: PartialDataset, sample: Chunk, sample_size: int) -> None:
    """Estimate the size from a sample, with a margin for its error."""
    kept_fraction = min(1.0, (sample.counts.kept + 2 * sample.counts.kept**0.5 + 1) / sample_size)
    size = partial_dataset.settings.count * kept_fraction * sum(sample.row_bytes.values())
    required_bytes = size - partial_dataset.measure_disk_usage()
    free_bytes = shutil.disk_usage(partial_dataset.out.parent).free
    require(
        required_bytes <= free_bytes,
        f"{partial_dataset.out} needs about {required_bytes / 1e6:,.0f} MB more, and its disk has "
        f"{free_bytes / 1e6:,.0f} MB free. Free space, lower `count`, or choose another `out`.",
    )


def _solve_sample(
    partial_dataset: PartialDataset, workers: Workers, solve: Callable[[int, int], Chunk]
) -> Chunk:
    """It is solved first, to detect a missing GPU or a full disk early."""
    sample_size = min(partial_dataset.settings.count, _SAMPLE_DRAWS)
    ((_, sample),) = workers.run(solve, [(0, sample_size)])
    _check_disk_space(partial_dataset, sample, sample_size)
    return sample


def write_chunks(
    partial_dataset: PartialDataset,
    workers: Workers,
    solve: Callable[[int, int], Chunk],
    sample: Chunk,
    chunk_size: int,
    progress: Progress,
) -> None:
    """Write in the order of the draws, while the workers solve ahead and a thread syncs behind."""
    count = partial_dataset.settings.count
    with closing(partial_dataset.open_writer(sample)) as writer, ThreadPoolExecutor(1) as syncer:
        partial_dataset.recover_chunks(writer)
        starts = range(partial_dataset.draw_count, count, chunk_size)
        ranges = ((start, min(start + chunk_size, count)) for start in starts)
        sync, synced_at = syncer.submit(writer.sync), time.monotonic()
        for (_, stop), chunk in workers.run(solve, ranges, in_order=True):
            partial_dataset.append_chunk(writer, stop, chunk)
            if sync.done() and time.monotonic() > synced_at + _SYNC_INTERVAL_SECONDS:
                sync.result()
                sync, synced_at = syncer.submit(writer.sync), time.monotonic()
            progress("Solving", stop, count)
        progress("Writing", count, count)
        sync.result()
        writer.finish(partial_dataset.total)


def build_dataset(
    out: PathLike,
    count: int,
    *,
    scheduler: str | None = None,
    resume: bool = False,
    force: bool = False,
    chunk_size: int | None = None,
    progress: Progress = ignore_progress,
    **options: Any,
) -> DrawCounts:
    """Draw `count` EoSs, solve them, and store those that pass the mass cut.

    `options` are prior, prior_options, seed, crust, saturation_density, grid_points, mass_cut,
    rtol and device. They and `count` alone determine the data. `scheduler` is the address of a dask
    cluster.
    """
    settings = build_dataset_settings(count, **options)
    require(chunk_size is None or chunk_size > 0, "`chunk_size` must be at least 1.")
    out = check_output_path(out, force=force or resume)
    partial_dataset = PartialDataset(out, settings)
    chunk_size = chunk_size or _STARS_PER_CHUNK[settings.device] // settings.grid_points
    max_threads = _MAX_GPU_HOST_THREADS if settings.device == "cuda" else None
    with lock_output(partial_dataset.out):
        resuming = resume and partial_dataset.resume()
        if resume and out.exists() and not (resuming and (force or partial_dataset.may_replace())):
            # The run finished, though it may have been killed during cleanup.
            check_same_settings(read_header(out).settings, asdict(settings), out)
            partial_dataset.remove()
            return read_header(out).counts
        require(
            resume or force or not partial_dataset.has_started(),
            f"{partial_dataset.directory} is unfinished. Pass `resume=True` to continue, or "
            "`force=True` to restart.",
        )
        try:
            with open_workers(scheduler, progress, max_threads=max_threads) as workers:
                solve = partial(solve_chunk, settings, get_code_version())
                sample = _solve_sample(partial_dataset, workers, solve)
                if not resuming:
                    partial_dataset.restart()
                write_chunks(partial_dataset, workers, solve, sample, chunk_size, progress)
            partial_dataset.publish(force=force or partial_dataset.may_replace())
        except BaseException as error:
            if partial_dataset.has_started():
                error.add_note(
                    f"Progress is saved in {partial_dataset.directory}. "
                    "Pass `resume=True` to continue."
                )
            raise
    return read_header(out).counts
