"""The process of an external peer: python worker.py TASK OUTPUT, with JSON arguments on stdin.

eos-tov is not installed in that environment, so this and the files it loads do not import it.
"""

import json
import os
import runpy
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_DIRECTORY = Path(__file__).parent


def find_versions(packages: dict[str, list[str]]) -> dict[str, dict[str, str]]:
    """`packages` lists the distributions of each module. Missing modules are omitted."""
    return {
        module: {name: version(name) for name in names}
        for module, names in packages.items()
        if find_spec(module)
    }


def measure_solver(script: str, problem: dict[str, Any], repeats: int) -> dict[str, Any]:
    if hasattr(os, "sched_setaffinity"):  # JAX sizes its thread pool by the affinity mask
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    timing = runpy.run_path(str(_DIRECTORY.parent / "timing.py"))
    solve = runpy.run_path(str(_DIRECTORY / script))["build_solver"](SimpleNamespace(**problem))
    (measurement,) = timing["measure_solvers"]([solve], repeats)
    return measurement._asdict() | {"stars": measurement.stars.tolist()}


if __name__ == "__main__":
    task, output = sys.argv[1:]
    tasks: dict[str, Any] = {"find_versions": find_versions, "measure_solver": measure_solver}
    Path(output).write_text(json.dumps(tasks[task](**json.load(sys.stdin))))
