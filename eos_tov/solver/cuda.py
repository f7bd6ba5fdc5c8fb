"""The CUDA driver: a thread for each star. Calls from several host threads use separate streams."""

import math
import threading
from functools import partial
from typing import Any

import numpy as np
from numba import config, cuda

from eos_tov.compiled import add_cache_key
from eos_tov.solver.cpu import select_precision
from eos_tov.solver.single_star import attempt_star
from eos_tov.solver.status import Status

_BLOCK_SIZE = 128
# Numba warns of a smaller grid. Surplus blocks exit at once, but each is slow to simulate.
_MIN_BLOCKS = 1 if config.ENABLE_CUDASIM else 128
_MAX_STARS_PER_LAUNCH = 1 << 24  # bounds the device memory
# Launches are asynchronous, so serializing them is free, and the simulator requires it.
_LAUNCH_LOCK = threading.Lock()


def cuda_kernel(function: Any) -> Any:
    """Compile a GPU kernel on first use, and cache it on disk.

    fastmath selects the approximate division of float32. It does not affect NaN.
    """
    add_cache_key(function)
    try:
        return cuda.jit(function, fastmath=True, cache=True)
    except RuntimeError:  # no cache directory is writable
        return cuda.jit(function, fastmath=True)


@cuda_kernel
def stars_kernel(
    tables: Any, working_tables: Any, density: Any, rtol: float, out: Any, status: Any, retry: bool
) -> None:
    """With `retry`, it solves only the stars that did not converge."""
    index = cuda.grid(1)
    eos, star = index // status.shape[1], index % status.shape[1]
    if eos < status.shape[0] and (not retry or status[eos, star] == Status.NOT_CONVERGED.value):
        status[eos, star], observables = attempt_star(
            tables[eos], working_tables[eos], density[eos % density.shape[0], star], rtol
        )
        out[0, eos, star], out[1, eos, star], out[2, eos, star] = observables


def launch_kernel(kernel: Any, thread_count: int, stream: Any, *arguments: Any) -> None:
    with _LAUNCH_LOCK:
        kernel[max(-(-thread_count // _BLOCK_SIZE), _MIN_BLOCKS), _BLOCK_SIZE, stream](*arguments)


def enqueue_stars(
    tables: Any, working_tables: Any, density: Any, rtol: float, out: Any, status: Any, stream: Any
) -> None:
    """As solve_star, but float64 has a launch of its own, which halves the registers of float32."""
    launch = partial(launch_kernel, stars_kernel, math.prod(status.shape), stream, tables)
    launch(working_tables, density, rtol, out, status, False)
    if working_tables.dtype != tables.dtype:
        launch(tables, density, rtol, out, status, True)


def solve_tables(
    tables: np.ndarray, density: np.ndarray, rtol: float, out: np.ndarray, status: np.ndarray
) -> None:
    """As the CPU's solve_stars_into."""
    stream, dtype = cuda.stream(), select_precision(rtol).dtype
    upload = partial(cuda.to_device, stream=stream)
    rows = max(1, _MAX_STARS_PER_LAUNCH // (density.shape[1] + tables.shape[1]))
    for start in range(0, len(tables) if status.size else 0, rows):
        part = slice(start, start + rows)
        working_tables = exact_tables = upload(tables[part])
        if dtype != tables.dtype:
            with np.errstate(over="ignore"):  # such a star is solved again in float64
                working_tables = upload(tables[part].astype(dtype))
        grid = upload(density if len(density) == 1 else density[part])
        stars = cuda.device_array(out[:, part].shape, stream=stream)
        codes = cuda.device_array(status[part].shape, np.uint8, stream=stream)
        enqueue_stars(exact_tables, working_tables, grid, rtol, stars, codes, stream)
        stream.synchronize()
        out[:, part], status[part] = stars.copy_to_host(), codes.copy_to_host()
