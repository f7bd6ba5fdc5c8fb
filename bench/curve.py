"""One curve of 32 stars from Python: of a polytrope, and of a table with its set-up time.

For a table of your own, in LALSimulation's two columns: python -m eos_tov.bench.curve FILE
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from eos_tov.bench.peers import LAL, lal
from eos_tov.bench.timing import measure_best_times
from eos_tov.bench.workloads import (
    Workload,
    choose_central_densities,
    choose_table_tolerance,
    compute_max_errors,
    find_densities_at_pressure,
)
from eos_tov.eos.model import EquationOfState
from eos_tov.io.units import ENERGY_UNITS
from eos_tov.solver.stars import solve_stars
from eos_tov.tables.load import load_eos
from eos_tov.tables.tabulated import tabulated_eos

_EPSREL = 1e-3
_LAL_LABEL = f"{LAL.name}, epsrel {_EPSREL:.0e}"


def _compare_cases(cases: dict[str, Callable[[], Any]], workload: Workload) -> list[dict[str, Any]]:
    truth, errors = workload.compute_truth(), {}
    for name, case in cases.items():
        errors[name] = compute_max_errors(np.reshape(case(), truth.shape), truth)
    seconds = dict(zip(cases, measure_best_times(list(cases.values()), 5), strict=True))
    return [
        {
            "name": name,
            "us": 1e6 * seconds[name],
            "times_lalsimulation": seconds[_LAL_LABEL] / seconds[name]
            if _LAL_LABEL in cases
            else None,
            "max_relative_error": errors[name],
        }
        for name in cases
    ]


def benchmark_polytrope(workload: Workload) -> list[dict[str, Any]]:
    eos, density = workload.eos[0], workload.density[0]
    cases: dict[str, Callable[[], Any]] = {"eos-tov": lambda: solve_stars(eos, density)[1:4]}
    if LAL.is_installed:
        cases[_LAL_LABEL] = lal.build_solver(workload.take_first(1), _EPSREL)
    return _compare_cases(cases, workload.take_first(1))


def _benchmark_file(path: Path, workload: Workload) -> list[dict[str, Any]]:
    pressure, energy = np.loadtxt(path).T * ENERGY_UNITS["m^-2"]
    central_pressure = workload.pressure

    def build_own_case(read: Callable[..., EquationOfState], rtol: float) -> Callable[[], Any]:
        tolerance = choose_table_tolerance(rtol)
        density = find_densities_at_pressure(
            read(tolerance=tolerance), central_pressure[0], workload.density[0]
        )
        return lambda: solve_stars(read(tolerance=tolerance), density, rtol=rtol)[1:4]

    arrays = partial(tabulated_eos, energy, pressure)
    cases = {
        f"eos-tov, arrays, rtol {rtol:.0e}": build_own_case(arrays, rtol)
        for rtol in (1e-4, 1e-5, 1e-6)
    }
    cases["eos-tov, the file, rtol 1e-04"] = build_own_case(partial(load_eos, path), 1e-4)
    if LAL.is_installed:
        cases[_LAL_LABEL] = lambda: lal.lal_stars([lal.lal_table(path)], central_pressure, _EPSREL)
    return _compare_cases(cases, workload)


def benchmark_table(workload: Workload) -> list[dict[str, Any]]:
    with TemporaryDirectory() as directory:
        path = lal.write_two_columns(workload.tabulate()[0], Path(directory, "table.dat"))
        return _benchmark_file(path, workload.take_first(1))


def benchmark_user_table(path: Path) -> list[dict[str, Any]]:
    """Errors are against the same table with every row as a knot."""
    pressure, energy = np.loadtxt(path).T * ENERGY_UNITS["m^-2"]
    eos = tabulated_eos(energy, pressure, tolerance=0)[:]
    return _benchmark_file(path, Workload(path.name, eos, choose_central_densities(eos)))


if __name__ == "__main__":
    print(json.dumps(benchmark_user_table(Path(sys.argv[1])), indent=2))
