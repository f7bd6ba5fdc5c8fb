"""What a chunk needs of a device, beyond the stages that a solver backend runs."""

import threading
from typing import Protocol

import numpy as np

from eos_tov.eos.spec import PiecewiseEosSpec, integrate_spec
from eos_tov.solver.backend import Array, Backend, CpuBackend
from eos_tov.solver.device import load_cuda_driver
from eos_tov.solver.stars import solve_stars_into

_THREAD_STATE = threading.local()


class Pipeline(Backend, Protocol):
    def solve_spec(
        self, spec: PiecewiseEosSpec, density: Array, rtol: float, stars: Array, status: Array
    ) -> Array:
        """Return the segment tables. Fill `stars` and `status` at the one row of `density`."""
        ...

    def download_all(self, *arrays: Array) -> list[np.ndarray]:
        """Host arrays, which stay valid for as long as they are referenced."""
        ...


class CpuPipeline(CpuBackend):
    def solve_spec(
        self, spec: PiecewiseEosSpec, density: Array, rtol: float, stars: Array, status: Array
    ) -> Array:
        tables = integrate_spec(spec).tables
        solve_stars_into(tables, density, rtol, stars, status)
        return tables

    def download_all(self, *arrays: Array) -> list[np.ndarray]:
        return list(arrays)


def get_pipeline(device: str) -> Pipeline:
    """On a GPU each host thread keeps its own, with its stream and buffers."""
    if device == "cpu":
        return CpuPipeline()
    if not hasattr(_THREAD_STATE, "pipeline"):
        load_cuda_driver()
        from eos_tov.datasets.cuda_pipeline import CudaPipeline

        _THREAD_STATE.pipeline = CudaPipeline()
    return _THREAD_STATE.pipeline
