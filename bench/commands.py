"""Whole commands, each in a separate process, at the default size and at ten times that."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from eos_tov.bench.peers.lal import write_two_columns
from eos_tov.bench.workloads import TABLE_ROWS, build_table_workload
from eos_tov.observations.example import save_example
from eos_tov.observations.mock import mock
from eos_tov.progress import Progress
from eos_tov.tables.load import load_eos

_MOCK_STAR_COUNT, _MOCK_MERGER_COUNT = 11, 20
_PRIORS = ("polytrope", "spectral", "metamodel", "phase-transition", "quark", "neural")
_POSTERIOR = "--method posterior"


class Job(NamedTuple):
    command: str  # {} is replaced by `size`
    size: int
    unit: str
    scales: tuple[int, ...] = (1, 10)

    @property
    def compiles(self) -> bool:
        """Whether it may need a kernel that no earlier job has compiled."""
        return not (self.command.startswith("train") or "paper" in self.command)


JOBS = (
    Job("solve table-{}.dat", TABLE_ROWS, "rows"),
    Job("build-dataset --count {0} --out {0}.h5", 100_000, "EoSs"),
    Job("train {0}.h5 --out {0}.keras", 100_000, "EoSs"),
    *(
        Job(f"fit mock-{{0}}.csv --method {method} --out {method}-{{0}}", _MOCK_STAR_COUNT, "stars")
        for method in ("network", "posterior", "paper")
    ),
    Job(f"fit obs.csv {_POSTERIOR} --members {{0}} --out members-{{0}}", 1000, "members"),
    Job(f"fit mergers-{{0}}.csv {_POSTERIOR} --out mergers-{{0}}", _MOCK_MERGER_COUNT, "mergers"),
    *(Job(f"fit obs.csv --prior {x} --out {x}", 5, "stars", (1,)) for x in _PRIORS),
    Job("compare obs.csv --prior smooth --prior polytrope --eos SLy", 3, "models", (1,)),
)


def _run_python(arguments: Sequence[str], directory: str, **environment: str) -> dict[str, Any]:
    """Python's wall time, its peak memory where the platform reports it, and its exit code."""
    command = [sys.executable, "-m", "eos_tov.bench.measure", sys.executable, *arguments]
    return json.loads(subprocess.check_output(command, cwd=directory, env=os.environ | environment))


def measure_solver_compilation() -> float:
    """The time of a first `solve_stars` with an empty cache, minus that with a full one."""
    code = "import eos_tov as et; et.solve_stars(et.four_parameter_polytrope(34.4, 3, 3, 3), 0.5)"
    with TemporaryDirectory() as directory:
        cold, warm = (
            _run_python(["-c", code], directory, NUMBA_CACHE_DIR=directory) for _ in range(2)
        )
    return cold["seconds"] - warm["seconds"]


def benchmark_commands(
    seed: int, progress: Progress, jobs: Sequence[Job] = JOBS
) -> list[dict[str, Any]]:
    workload, truth = build_table_workload(1, seed), load_eos("SFHo")
    rows: list[dict[str, Any]] = []
    runs = [(job, scale * job.size) for job in jobs for scale in job.scales]
    with TemporaryDirectory() as directory:
        for count in (TABLE_ROWS, 10 * TABLE_ROWS):
            write_two_columns(workload.tabulate(count)[0], Path(directory, f"table-{count}.dat"))
        for count in (_MOCK_STAR_COUNT, 10 * _MOCK_STAR_COUNT):
            mock(truth, stars=count, seed=seed).save(Path(directory, f"mock-{count}.csv"))
        for count in (_MOCK_MERGER_COUNT, 10 * _MOCK_MERGER_COUNT):
            mock(truth, mergers=count, seed=seed).save(Path(directory, f"mergers-{count}.csv"))
        save_example(Path(directory, "obs.csv"))
        for job, size in runs:
            progress("Timing whole commands", len(rows), len(runs))
            command = job.command.format(size)
            arguments = ["-m", "eos_tov.cli", *shlex.split(command), "--force"]
            if size == job.size and job.compiles:  # fills Numba's cache, untimed
                _run_python(arguments, directory)
            measured = _run_python(arguments, directory)
            name = command.partition(" --out")[0]
            rows.append({"command": name, "size": size, "unit": job.unit, **measured})
    return rows
