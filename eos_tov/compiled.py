"""How kernels are compiled, cached and distributed over threads."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.extending import register_jitable

# All of fastmath except "nnan" and "ninf", which would compile the NaN tests away.
_FASTMATH = {"contract", "reassoc", "arcp", "nsz"}
# Device functions inherit these. Unless all are inlined, vectors are passed through memory.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": _FASTMATH,
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
}

_ROOT = Path(__file__).parent
# An editable installation leaves these subpackages beside the root package's directory.
_MAPPED_SUBPACKAGES = ("nn", "cli", "bench", "examples")
_SHARED_KERNEL_MODULES = ("compiled.py", "units.py", "defaults.py")
_SHARED_KERNEL_PACKAGES = ("eos", "solver")
_EXTRA_KERNEL_MODULES = {
    "nn": ("derivatives/dual.py", "likelihood/measurement.py"),
    "likelihood": ("observations/mergers.py",),
}

# Files by their POSIX path relative to the root package, which is the same in every installation.
type SourceFiles = dict[str, Path]


def _find_package_directory(package: str) -> Path:
    """Locate a subpackage without importing it."""
    spec = find_spec(f"eos_tov.{package}") if package in _MAPPED_SUBPACKAGES else None
    return Path(spec.origin).parent if spec and spec.origin else _ROOT / package


def _list_files(package: str, *patterns: str) -> SourceFiles:
    """The matching files of a subpackage, or of the root for "". Hidden files are skipped."""
    directory = _find_package_directory(package)
    paths = (path.relative_to(directory) for name in patterns for path in directory.rglob(name))
    return {
        Path(package, path).as_posix(): directory / path
        for path in paths
        if not any(part.startswith(".") for part in path.parts)
    }


def list_kernel_sources(package: str = "solver") -> SourceFiles:
    """Every file whose code or constants a kernel of the subpackage `package` may inline."""
    sources = {name: _ROOT / name for name in _SHARED_KERNEL_MODULES}
    for name in (*_SHARED_KERNEL_PACKAGES, package):
        sources |= _list_files(name, "*.py")
    for name in _EXTRA_KERNEL_MODULES.get(package, ()):
        sources[name] = _ROOT / name
    return sources


def list_package_sources() -> SourceFiles:
    """Every source file of the installed package, and the shipped emulators."""
    sources = _list_files("nn", "weights/*.keras")
    for package in ("", *_MAPPED_SUBPACKAGES):
        sources |= _list_files(package, "*.py", "*.pyi")
    return sources


def compute_digest(sources: SourceFiles) -> str:
    """Hash the names and contents. The order of `sources` and line endings have no effect."""
    digest = hashlib.sha256()
    for name, path in sorted(sources.items()):
        content = path.read_bytes()
        if path.suffix != ".keras":
            content = content.replace(b"\r\n", b"\n")
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()[:12]


@cache
def _compute_cache_key(package: str) -> str:
    return compute_digest(list_kernel_sources(package))


@cache
def get_code_version() -> str:
    """The release and a digest of its code. Processes must share it to produce the same data."""
    return f"{version('eos-tov')}+{compute_digest(list_package_sources())}"


def device_function[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark an allocation-free function that CPU and CUDA kernels may both call."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True)(function))


def add_cache_key[Function: Callable[..., Any]](function: Function) -> Function:
    """Numba's cache watches only a kernel's own file.

    It is keyed on the qualified name, so a digest there makes an edit to any device function a
    cache miss.
    """
    function.__qualname__ += "_" + _compute_cache_key(function.__module__.split(".")[1])
    return function


def kernel[Function: Callable[..., Any]](function: Function, *, allocates: bool = True) -> Function:
    """Compile a CPU kernel on first use, and cache it on disk."""
    compiled = numba.njit(**OPTIONS, _nrt=allocates)(add_cache_key(function))
    with suppress(RuntimeError):  # no cache directory is writable
        compiled.enable_caching()
    return cast(Function, compiled)


def stack_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that allocates no array, and so needs no reference counting."""
    return kernel(function, allocates=False)


def run_parallel(process_rows: Callable[[int, int], None], row_count: int, *, grain: int) -> None:
    """Call process_rows(start, stop) over all rows, on Numba's number of threads.

    `grain` is the minimum number of rows per task, which amortizes the cost of dispatching it.
    """
    thread_count = min(numba.get_num_threads(), row_count // grain) if row_count >= 2 * grain else 1
    if thread_count == 1:
        process_rows(0, row_count)
        return
    # Several tasks per thread balance the load between cores of unequal speed.
    edges = (
        np.linspace(0, row_count, min(row_count // grain, 16 * thread_count) + 1)
        .astype(int)
        .tolist()
    )
    # Numba's thread count is thread-local, so nested calls within the pool run serially.
    pool = ThreadPoolExecutor(thread_count, initializer=numba.set_num_threads, initargs=(1,))
    try:
        list(pool.map(process_rows, edges[:-1], edges[1:]))
    finally:
        pool.shutdown(cancel_futures=True)
