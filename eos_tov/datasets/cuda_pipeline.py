"""The dataset pipeline on a GPU. Transfers go through page-locked buffers, which are reused."""

import math
import weakref
from collections import defaultdict

import numpy as np
from numba import cuda

from eos_tov.eos.spec import PiecewiseEosSpec, integrate_member
from eos_tov.solver.backend import Array
from eos_tov.solver.cpu import select_precision
from eos_tov.solver.cuda import enqueue_stars
from eos_tov.solver.cuda_backend import CudaBackend


class PinnedPool:
    """Locking pages is slow, so a buffer returns here when the last view of it is released."""

    def __init__(self) -> None:
        self._free: dict[int, list[np.ndarray]] = defaultdict(list)

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        size = math.prod(shape)
        capacity = 1 << (size * dtype.itemsize - 1).bit_length()
        free = self._free[capacity]
        buffer = free.pop() if free else cuda.pinned_array(capacity, np.uint8)
        owner = np.frombuffer(buffer.data, dtype, size)
        weakref.finalize(owner, free.append, buffer)
        return owner.reshape(shape)


class CudaPipeline(CudaBackend):
    def __init__(self) -> None:
        super().__init__()
        self._pool, self._pending_uploads = PinnedPool(), list[np.ndarray]()

    def upload(self, name: str, array: np.ndarray) -> Array:
        target = self.allocate(name, array.shape, array.dtype)
        if array.size:
            staged = self._pool.allocate(array.shape, array.dtype)
            staged[...] = array
            self._pending_uploads.append(staged)
            target.copy_to_device(staged, stream=self._stream)
        return target

    def download_all(self, *arrays: Array) -> list[np.ndarray]:
        copies = [self._pool.allocate(tuple(array.shape), array.dtype) for array in arrays]
        for array, copy in zip(arrays, copies, strict=True):
            if copy.size:
                array.copy_to_host(copy, stream=self._stream)
        self._stream.synchronize()
        self._pending_uploads.clear()
        return copies

    def solve_spec(
        self, spec: PiecewiseEosSpec, density: Array, rtol: float, stars: Array, status: Array
    ) -> Array:
        on_device = PiecewiseEosSpec(*map(self.upload, spec._fields, spec))
        working_tables = tables = self.allocate("tables", spec.table_shape)
        self.run(integrate_member, len(tables), on_device, tables)
        if (dtype := select_precision(rtol).dtype) != tables.dtype:
            working_tables = self.allocate("tables", spec.table_shape, dtype)
            self.copy(tables, working_tables)
        enqueue_stars(tables, working_tables, density, rtol, stars, status, self._stream)
        return tables
