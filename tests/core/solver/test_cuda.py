"""The GPU code, on a GPU if there is one. Everywhere: in the simulator, and compiled for sm_90."""

import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gpu_support import needs_extra, run_on_gpu

import eos_tov as et
from eos_tov.solver import device


@needs_extra
@pytest.mark.parametrize("prior", ["mixed", "paper", "metamodel", "quark"])
def test_gpu_dataset_matches_the_cpu(tmp_path, prior):
    command = ["build-dataset", "--count", 8, "--prior", prior, "--seed", 3, "--gpu"]
    run_on_gpu("-m", "eos_tov.cli", *command, "--out", tmp_path / "gpu.h5")
    et.build_dataset(tmp_path / "cpu.h5", 8, prior=prior, seed=3)
    gpu, cpu = et.load_dataset(tmp_path / "gpu.h5"), et.load_dataset(tmp_path / "cpu.h5")
    assert (gpu.settings["device"], cpu.settings["device"]) == ("cuda", "cpu")
    for name in ("draw", "status", "causal"):
        np.testing.assert_array_equal(getattr(gpu, name), getattr(cpu, name))
    for name, values in cpu.parameters.items():
        np.testing.assert_allclose(gpu.parameters[name], values, rtol=1e-12)
    bounds = {"pressure": 1e-12, "energy_density": 1e-12, "mass": 1e-4, "radius": 1e-4}
    for name, bound in (bounds | {"tidal_deformability": 1e-3}).items():
        np.testing.assert_allclose(getattr(gpu, name), getattr(cpu, name), rtol=bound)


@needs_extra
def test_gpu_stars_match_the_cpu_and_the_standard_polytrope(p2):
    script = f"""
import json, eos_tov as et
jump = et.sound_speed_eos([0.16, 0.3, 0.45, 1.2], [0.3, 0.0, 0.9], pressure=[3.0, 1.5])
density = [[0.3, 0.4, 0.45, 1.0], [0.1, 2.0, -1, 0.7]]
both = [et.solve_stars(jump, density, rtol=1e-7, device=d) for d in ("cuda", "cpu")]
p2 = et.piecewise_polytrope(2.0, pressure={p2.eos.pressure(1.0)}, density=1.0)
star = et.solve_stars(p2, {1.28e-3 * p2.density_unit}, rtol=1e-7, device="cuda")
print(json.dumps([[x.tolist() for x in stars[1:]] for stars in (*both, star)]))
"""
    gpu, cpu, star = json.loads(run_on_gpu("-c", script))
    assert gpu[3] == [[0, 0, 0, 0], [1, 2, 2, 0]]
    np.testing.assert_allclose(gpu, cpu, rtol=1e-6)
    assert star[:2] == pytest.approx([1.40016, 14.1544], rel=4e-6)


@needs_extra
def test_the_gpu_benchmark_checks_the_cpu_without_tensorflow():
    script = (
        "import sys, json; from eos_tov.bench.gpu import benchmark_gpu;"
        "print(json.dumps(benchmark_gpu('polytrope', 2, 1)));"
        "assert 'tensorflow' not in sys.modules"
    )
    actual = json.loads(run_on_gpu("-c", script))
    assert actual["agrees"] and actual["max_relative_error"]["mass"] > 0


@needs_extra
def test_stars_that_float32_cannot_resolve_are_solved_in_float64():
    """Just above the surface density of self-bound matter, P is a small difference."""
    script = """
import json, numpy as np, eos_tov as et
from eos_tov.solver.single_star import attempt_star
eos = et.draw_eos("quark", 1)[0]
density, working = eos.surface_density * (1 + np.logspace(-5, -1, 5)), eos.segments.astype("f4")
first = [attempt_star(eos.segments, working, n, 1e-4)[0] for n in density]
masses = [et.solve_stars(eos, density, device=d).mass.tolist() for d in ("cuda", "cpu")]
print(json.dumps([first, *masses]))
"""
    first_status, gpu, cpu = json.loads(run_on_gpu("-c", script))
    assert et.Status.NOT_CONVERGED in first_status
    np.testing.assert_allclose(gpu, cpu, rtol=2e-4, equal_nan=False)


@pytest.fixture
def compile_ptx(monkeypatch):
    from numba import cuda

    hopper = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: hopper)
    return lambda *arguments: cuda.compile_ptx(*arguments, cc=(9, 0), fastmath=True)[0]


def assemble_ptx(ptx, directory):
    """The registers and the spilled bytes of the kernel on an H100."""
    import nvidia.cuda_nvcc

    (directory / "kernel.ptx").write_text(ptx)
    ptxas = Path(next(iter(nvidia.cuda_nvcc.__path__)), "bin", "ptxas")
    command = [ptxas, "-v", "-arch=sm_90", "kernel.ptx", "-o", "kernel.cubin"]
    report = subprocess.check_output(command, cwd=directory, stderr=subprocess.STDOUT, text=True)
    spilled_bytes = sum(map(int, re.findall(r"(\d+) bytes spill", report)))
    return int(re.search(r"Used (\d+) registers", report)[1]), spilled_bytes


@needs_extra
@pytest.mark.parametrize(("bits", "max_registers"), [(32, 64), (64, 128)])
def test_stars_kernel_compiles_without_spills(bits, max_registers, compile_ptx, tmp_path):
    from numba import boolean, float64, types, uint8

    from eos_tov.solver.cuda import stars_kernel

    tensor, working = float64[:, :, ::1], getattr(types, f"float{bits}")[:, :, ::1]
    signature = tensor, working, float64[:, ::1], float64, tensor, uint8[:, ::1], boolean
    registers, spilled_bytes = assemble_ptx(compile_ptx(stars_kernel.py_func, signature), tmp_path)
    assert registers <= max_registers and spilled_bytes == 0


@needs_extra
def test_float32_step_loop_has_no_float64_instruction(compile_ptx):
    from numba import float32

    from eos_tov.solver.single_star import integrate_star
    from eos_tov.solver.step_control import Point

    def run_step_loop(table, io):
        io[0], (io[1], io[2], io[3]) = integrate_star(
            table, Point(io[0], io[1]), io[2], io[3], None
        )

    ptx = compile_ptx(run_step_loop, (float32[:, ::1], float32[::1]))
    assert ptx.count("fma.rn.ftz.f32") > 50 and ".f64" not in ptx


@needs_extra
def test_dataset_kernels_compile_and_reuse_their_buffers(compile_ptx):
    from eos_tov.solver import cuda_backend

    script = """
import inspect, pickle, sys, numba
from eos_tov.compiled import get_code_version
from eos_tov.datasets import chunks, pipeline, settings
from eos_tov.solver import cuda_backend
kernels, allocations = set(), []
def spy(module, name, record):
    function = getattr(module, name)
    setattr(module, name, lambda *a, **k: (record(*a), function(*a, **k))[1])
def record_launch(kernel, count, stream, *arguments):
    for role, function in inspect.getclosurevars(kernel.py_func).nonlocals.items():
        kernels.add((role, function, tuple(map(numba.typeof, arguments))))
spy(cuda_backend, "launch_kernel", record_launch)
options = {"prior": "polytrope", "grid_points": 8, "mass_cut": 0, "device": "cuda"}
options = settings.build_dataset_settings(2, **options)
chunks.solve_chunk(options, get_code_version(), 0, 1)
for name in ("device_array", "pinned_array"):
    spy(cuda_backend.cuda, name, lambda *a: allocations.append(a))
chunks.solve_chunk(options, get_code_version(), 1, 2)
pickle.dump((kernels, allocations), sys.stdout.buffer)
"""
    kernels, allocations = pickle.loads(run_on_gpu("-c", script))
    assert len(kernels) == 4 and not allocations
    builders = {"stage": cuda_backend._compile_stage, "function": cuda_backend._compile_entry}
    for role, function, signature in kernels:
        assert ".entry" in compile_ptx(builders[role](function).py_func, signature)


@needs_extra
def test_kernels_are_cached_under_the_digest_of_their_sources():
    from eos_tov import compiled
    from eos_tov.solver.cuda import stars_kernel

    digest = compiled.compute_digest(compiled.list_kernel_sources("solver"))
    assert digest in stars_kernel._cache._impl.filename_base


def test_missing_extra_raises(sly, monkeypatch):
    monkeypatch.setattr(device, "find_spec", lambda name: None)
    with pytest.raises(et.InputError, match="`cuda` extra, which is not installed"):
        et.solve_stars(sly, 0.5, device="cuda")
    with pytest.raises(et.InputError, match="Choose from cpu, cuda"):
        et.solve_stars(sly, 0.5, device="gpu")


@needs_extra
def test_missing_gpu_exits_2_and_writes_nothing(tmp_path):
    process = subprocess.run(
        [sys.executable, "-m", "eos_tov.cli", "build-dataset", "--gpu"],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 2 and "no NVIDIA GPU" in process.stderr
    assert not list(tmp_path.iterdir())
