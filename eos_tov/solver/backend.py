"""Runs device functions over a batch of EoSs. solver/cuda_backend.py does the same on a GPU.

A stage is `stage(record, eos, settings)`, and writes only the rows of its EoS. An entry function is
`function(record, eos, data, column)`, and gives one number.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from eos_tov.compiled import run_parallel, stack_kernel
from eos_tov.eos.model import EquationOfState
from eos_tov.solver.nodes import CENTRAL_DENSITY, MASS
from eos_tov.solver.stars import solve_stars

type Array = Any  # of NumPy, or on a device
type Stage = Callable[[Any, int, Any], None]
type EntryFunction = Callable[[Any, int, Any, int], float]

_GRAIN = 512  # EoSs


class Backend(Protocol):
    def allocate(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = float) -> Array:
        """An uninitialized array, which is valid until `name` is allocated again."""
        ...

    def upload(self, name: str, array: np.ndarray) -> Array:
        """As `allocate`, with the content of a host array."""
        ...

    def download(self, array: Array) -> np.ndarray: ...

    def copy(self, source: Array, target: Array) -> None:
        """Into the start of each row of a 3-D `target`, whose second axis may be longer."""
        ...

    def run(self, stage: Stage, count: int, record: Any, settings: Any) -> None: ...

    def tabulate(self, function: EntryFunction, record: Any, data: Any, out: Array) -> None:
        """Fill out[eos, column]."""
        ...

    def find_maxima(self, counters: Array) -> list[int]:
        """Of each row of non-negative integers."""
        ...

    def accumulate(self, name: str, sizes: Array) -> tuple[Array, int]:
        """The len(sizes) + 1 offsets of consecutive items, and the last of them."""
        ...

    def solve_grids(
        self, tables: Array, grids: Array, counts: Array, width: int, rtol: float
    ) -> None:
        """Solve the stars grids[eos, :counts[eos]] in place. No count exceeds `width`."""
        ...


def name_driver[Driver: Callable[..., None]](driver: Driver, function: Any) -> Driver:
    """Give a driver the name and the package of its device function, which key its cache."""
    driver.__module__, driver.__qualname__ = function.__module__, function.__qualname__
    return driver


@cache
def _compile_stage(stage: Stage) -> Callable[..., None]:
    def run_rows(record: Any, settings: Any, start: int, stop: int) -> None:
        for eos in range(start, stop):
            stage(record, eos, settings)

    return stack_kernel(name_driver(run_rows, stage))


@cache
def _compile_entry(function: EntryFunction) -> Callable[..., None]:
    def fill_rows(record: Any, data: Any, out: np.ndarray, start: int, stop: int) -> None:
        for eos in range(start, stop):
            for column in range(out.shape[1]):
                out[eos, column] = function(record, eos, data, column)

    return stack_kernel(name_driver(fill_rows, function))


class CpuBackend:
    def allocate(self, name: str, shape: tuple[int, ...], dtype: DTypeLike = float) -> np.ndarray:
        return np.empty(shape, dtype)

    def upload(self, name: str, array: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(array)

    def download(self, array: np.ndarray) -> np.ndarray:
        return array

    def copy(self, source: np.ndarray, target: np.ndarray) -> None:
        target[:, : source.shape[1]] = source

    def run(self, stage: Stage, count: int, record: Any, settings: Any) -> None:
        run_parallel(partial(_compile_stage(stage), record, settings), count, grain=_GRAIN)

    def tabulate(self, function: EntryFunction, record: Any, data: Any, out: np.ndarray) -> None:
        fill_rows = partial(_compile_entry(function), record, data, out)
        run_parallel(fill_rows, len(out), grain=1 + 16 * _GRAIN // max(out.shape[1], 1))

    def find_maxima(self, counters: np.ndarray) -> list[int]:
        return counters.max(axis=1, initial=0).tolist()

    def accumulate(self, name: str, sizes: np.ndarray) -> tuple[np.ndarray, int]:
        offsets = np.cumulative_sum(sizes, include_initial=True)
        return offsets, int(offsets[-1])

    def solve_grids(
        self, tables: np.ndarray, grids: np.ndarray, counts: np.ndarray, width: int, rtol: float
    ) -> None:
        active = slice(None) if counts.all() else np.flatnonzero(counts)
        is_pending = np.arange(width) < counts[active, None]
        density = np.where(is_pending, grids[active, :width, CENTRAL_DENSITY], np.nan)
        stars = solve_stars(EquationOfState(tables[active]), density, rtol=rtol)
        for field, values in enumerate(stars[1:], MASS):
            grids[active, :width, field] = values


CPU = CpuBackend()
