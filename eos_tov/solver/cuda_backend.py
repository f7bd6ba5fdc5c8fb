"""The backend of solver/backend.py on a GPU: a thread for each EoS, entry or star.

Buffers are kept by name, and are allocated again only to grow. Between kernels, only the few
integers that size the next launch are copied to the host.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import cuda
from numpy.typing import DTypeLike

from eos_tov.solver.backend import Array, EntryFunction, Stage, name_driver
from eos_tov.solver.cpu import select_precision
from eos_tov.solver.cuda import cuda_kernel, launch_kernel
from eos_tov.solver.nodes import CENTRAL_DENSITY, LAMBDA, MASS, RADIUS, STATUS
from eos_tov.solver.single_star import solve_star

_HEADROOM = 1.5  # of a new buffer, since the sizes of polylines vary between batches


@cache
def _compile_stage(stage: Stage) -> Any:
    def run_thread(count: int, record: Any, settings: Any) -> None:
        eos = cuda.grid(1)
        if eos < count:
            stage(record, eos, settings)

    return cuda_kernel(name_driver(run_thread, stage))


@cache
def _compile_entry(function: EntryFunction) -> Any:
    def fill_entry(record: Any, data: Any, out: Array) -> None:
        index = cuda.grid(1)
        eos, column = index // out.shape[1], index % out.shape[1]
        if eos < out.shape[0]:
            out[eos, column] = function(record, eos, data, column)

    return cuda_kernel(name_driver(fill_entry, function))


@cuda_kernel
def _copy_rows(source: Array, target: Array) -> None:
    index, (count, length, field_count) = cuda.grid(1), source.shape
    eos, row, field = index // (length * field_count), index // field_count, index % field_count
    if eos < count:
        target[eos, row % length, field] = source[eos, row % length, field]


@cuda_kernel
def _reduce_maxima(counters: Array, maxima: Array) -> None:
    eos = cuda.grid(1)
    if eos < counters.shape[1]:
        for field in range(counters.shape[0]):
            cuda.atomic.max(maxima, field, counters[field, eos])


@cuda_kernel
def _sum_prefixes(sizes: Array, offsets: Array) -> None:
    """Each thread sums on its own. For a few thousand sizes that needs no second launch."""
    stop, total = cuda.grid(1), 0
    if stop < len(offsets):
        for index in range(stop):
            total += sizes[index]
        offsets[stop] = total


@cuda_kernel
def _solve_grid_stars(
    tables: Array, working_tables: Array, grids: Array, counts: Array, width: int, rtol: float
) -> None:
    index = cuda.grid(1)
    eos, slot = index // width, index % width
    if eos < len(counts) and slot < counts[eos]:
        star = grids[eos, slot]
        star[STATUS], (star[MASS], star[RADIUS], star[LAMBDA]) = solve_star(
            tables[eos], working_tables[eos], star[CENTRAL_DENSITY], rtol
        )


class CudaBackend:
    """It works on a stream of its own, and serves one host thread at a time."""

    def __init__(self) -> None:
        self._stream, self._buffers = cuda.stream(), dict[str, Array]()

    def _launch(self, kernel: Any, thread_count: int, *arguments: Any) -> None:
        if thread_count:
            launch_kernel(kernel, thread_count, self._stream, *arguments)

    def allocate(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = float) -> Array:
        size, dtype = math.prod(shape), np.dtype(dtype)
        if size == 0:  # takes no memory
            return cuda.device_array(shape, dtype, stream=self._stream)
        key = f"{name} {dtype}"
        if key not in self._buffers or len(self._buffers[key]) < size:
            capacity = int(_HEADROOM * size)
            self._buffers[key] = cuda.device_array(capacity, dtype, stream=self._stream)
        return self._buffers[key][:size].reshape(shape)

    def upload(self, name: str, array: np.ndarray) -> Array:
        target = self.allocate(name, array.shape, array.dtype)
        target.copy_to_device(np.ascontiguousarray(array), stream=self._stream)
        return target

    def upload_constant(self, array: np.ndarray) -> Array:
        return cuda.to_device(np.ascontiguousarray(array), stream=self._stream)

    def download(self, array: Array) -> np.ndarray:
        copy = array.copy_to_host(stream=self._stream)
        self._stream.synchronize()
        return copy

    def copy(self, source: Array, target: Array) -> None:
        self._launch(_copy_rows, source.size, source, target)

    def run(self, stage: Stage, count: int, record: Any, settings: Any) -> None:
        self._launch(_compile_stage(stage), count, count, record, settings)

    def tabulate(self, function: EntryFunction, record: Any, data: Any, out: Array) -> None:
        self._launch(_compile_entry(function), out.size, record, data, out)

    def find_maxima(self, counters: Array) -> list[int]:
        maxima = self.upload("maxima", np.zeros(len(counters), np.int64))
        self._launch(_reduce_maxima, counters.shape[1], counters, maxima)
        return self.download(maxima).tolist()

    def accumulate(self, name: str, sizes: Array) -> tuple[Array, int]:
        offsets = self.allocate(name, (len(sizes) + 1,), np.int64)
        self._launch(_sum_prefixes, len(offsets), sizes, offsets)
        return offsets, int(self.download(offsets[len(sizes) :])[0])

    def solve_grids(
        self, tables: Array, grids: Array, counts: Array, width: int, rtol: float
    ) -> None:
        working_tables, dtype = tables, select_precision(rtol).dtype
        if dtype != tables.dtype:
            working_tables = self.allocate("working tables", tuple(tables.shape), dtype)
            self.copy(tables, working_tables)
        arguments = tables, working_tables, grids, counts, width, rtol
        self._launch(_solve_grid_stars, len(counts) * width, *arguments)
