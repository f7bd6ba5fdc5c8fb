"""Choosing between the CPU and a GPU. Neither is ever a fallback for the other."""

from importlib.util import find_spec
from types import ModuleType

import numba

from eos_tov.errors import InputError, require

DEVICES = ("cpu", "cuda")


def check_device(device: str) -> str:
    require(device in DEVICES, f"unknown device {device!r}. Choose from {', '.join(DEVICES)}.")
    return device


def load_cuda_driver() -> ModuleType:
    """Import solver.cuda, or raise an InputError that names the missing requirement."""
    require(
        numba.config.ENABLE_CUDASIM or find_spec("numba_cuda"),
        "the GPU needs the `cuda` extra, which is not installed. In the clone, run "
        '`uv sync --extra cuda` or `pip install ".[cuda]"`. Or use the CPU, with `device="cpu"`.',
    )
    from numba import cuda

    if not cuda.is_available():
        raise InputError(
            "no NVIDIA GPU was found, though the `cuda` extra is installed. Check that "
            "`nvidia-smi` lists one, that its driver supports CUDA 12, and that "
            'CUDA_VISIBLE_DEVICES does not hide it. Or use the CPU, with `device="cpu"`.'
        )
    from eos_tov.solver import cuda as driver

    return driver


def get_gpu_name() -> str:
    cuda = load_cuda_driver().cuda
    if numba.config.ENABLE_CUDASIM:
        return "Numba's simulator"
    name = cuda.get_current_device().name
    return name.decode() if isinstance(name, bytes) else name
