"""Runs every benchmark."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import llvmlite.binding
import numba

from eos_tov import defaults
from eos_tov.api.emulators import load_emulator
from eos_tov.bench import curve, workloads
from eos_tov.bench.commands import benchmark_commands, measure_solver_compilation
from eos_tov.bench.peers import EXTERNAL_PEERS, PEERS
from eos_tov.bench.peers.external import inspect_peer_environment
from eos_tov.bench.solver import benchmark_solvers
from eos_tov.errors import InputError, require
from eos_tov.io.atomic import PathLike
from eos_tov.priors.draws import check_seed
from eos_tov.progress import Progress, ignore_progress
from eos_tov.solver.device import get_gpu_name

_MAX_COUNT = 100_000
_MAX_BATCH_FACTOR = 50  # of an emulator, in units of `count`
_PACKAGES = ("eos-tov", "numba", "numpy", "tensorflow")


def _describe_machine() -> dict[str, Any]:
    """The CPU as Numba compiles for it, which NUMBA_CPU_NAME and NUMBA_CPU_FEATURES can change."""
    features = numba.config.CPU_FEATURES or llvmlite.binding.get_host_cpu_features().flatten()
    vectors = (name for name in ("avx512f", "avx2", "neon") if f"+{name}" in features.split(","))
    packages = [*_PACKAGES, *(name for p in PEERS if p.is_installed for name in p.packages)]
    try:
        gpu = get_gpu_name()
    except InputError:
        gpu = None
    return {
        "cpu": numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name(),
        "vectors": next(vectors, "none"),
        "threads": numba.get_num_threads(),
        "gpu": gpu,
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version(), **{x: version(x) for x in packages}},
    }


def _list_notes(machine: dict[str, Any]) -> list[str]:
    jax = machine["versions"].get("jax")
    if jax and tuple(map(int, jax.split(".")[:2])) < (0, 12):
        return [f"jester runs on jax {jax}. It is several times faster on 0.12 or newer."]
    return []


def run_benchmarks(
    *,
    count: int = defaults.BENCH_EOS,
    emulators: Sequence[PathLike] = (),
    full: bool = False,
    seed: int = 0,
    peer_python: PathLike | None = None,
    progress: Progress = ignore_progress,
) -> dict[str, Any]:
    """Return what `eos-tov bench --json` prints. `emulators` are timed after the shipped ones.

    `peer_python` is the interpreter of an environment that has jester or RePrimAnd.
    """
    require(1 <= count <= _MAX_COUNT, f"`count` must lie from 1 to {_MAX_COUNT:,}, not {count}.")
    seed, machine = check_seed(seed), _describe_machine()
    environment = None if peer_python is None else inspect_peer_environment(peer_python)
    machine["versions"] |= environment.versions if environment else {}
    missing_peers = [peer.name for peer in PEERS if not peer.is_installed] + [
        peer.name for peer in EXTERNAL_PEERS if not environment or peer not in environment.peers
    ]
    progress("Loading TensorFlow", 0, 0)
    from eos_tov.bench.emulator import BATCH_SIZES, benchmark_emulator

    user_emulators = [(str(path), load_emulator(path)) for path in emulators]
    loaded = [("default", load_emulator()), ("wavenet", load_emulator("wavenet")), *user_emulators]
    progress("Preparing the EoSs", 0, 0)
    polytropes = workloads.build_polytrope_workload(
        max(workloads.EVALUATED_EOS_COUNT, count * machine["threads"]), seed
    )
    tables = workloads.build_table_workload(workloads.EVALUATED_EOS_COUNT, seed)
    report: dict[str, Any] = {"machine": machine, "solver": {}, "emulators": []}
    for workload in (polytropes, tables):
        progress(f"Timing the solvers on {workload.name}", 0, 0)
        report["solver"][workload.name] = benchmark_solvers(
            workload, count, gpu=machine["gpu"] is not None, environment=environment
        )
    report["curve"] = {"polytrope": curve.benchmark_polytrope(polytropes)}
    report["curve"]["table"] = curve.benchmark_table(tables)
    for name, emulator in loaded:
        progress("Timing the emulators", len(report["emulators"]), len(loaded))
        batches = tuple(min(batch, _MAX_BATCH_FACTOR * count) for batch in BATCH_SIZES)
        results = benchmark_emulator(emulator, seed, tuple(dict.fromkeys(batches)), full=full)
        report["emulators"].append({"name": name, **results})
    progress("Timing a compilation", 0, 0)
    return {
        **report,
        "solver_compile_seconds": measure_solver_compilation(),
        "commands": benchmark_commands(seed, progress) if full else [],
        "missing_peers": missing_peers,
        "notes": _list_notes(machine),
    }
