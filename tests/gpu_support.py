"""Runs GPU code on a GPU if there is one, and otherwise in Numba's simulator."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

import eos_tov as et
from eos_tov.solver import device

needs_extra = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the cuda extra")


def has_gpu():
    try:
        return bool(device.load_cuda_driver())
    except et.InputError:
        return False


def run_on_gpu(*arguments, **options):
    """Run Python on the GPU, or else in the simulator."""
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(not has_gpu()))}
    process = subprocess.run(
        [sys.executable, "-P", *map(str, arguments)],
        env=environment,
        capture_output=True,
        **options,
    )
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout
