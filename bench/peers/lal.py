"""LALSimulation."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from eos_tov.bench.workloads import Rows, Workload
from eos_tov.io.atomic import PathLike
from eos_tov.io.units import ENERGY_UNITS
from eos_tov.units import DYN_CM2


def lal_stars(models: list[Any], pressure: np.ndarray, epsrel: float) -> np.ndarray:
    """(3, n_eos, n_stars) M, R and Lambda, at central pressures in MeV/fm^3."""
    import lal
    import lalsimulation

    star = lalsimulation.SimNeutronStarTOVODEIntegrateWithTolerance
    pascals = (pressure / DYN_CM2 / 10).tolist()
    stars = [[star(p, eos, epsrel) for p in row] for eos, row in zip(models, pascals, strict=True)]
    meters, kilograms, k2 = np.moveaxis(np.array(stars), 2, 0)
    mass = kilograms / lal.MSUN_SI
    return np.array([mass, meters / 1e3, 2 / 3 * k2 * (meters / (mass * lal.MRSUN_SI)) ** 5])


def lal_table(path: PathLike) -> Any:
    import lalsimulation

    return lalsimulation.SimNeutronStarEOSFromFile(str(path))


def write_two_columns(rows: Rows, path: Path) -> Path:
    """Write P and eps in m^-2, which every release of LALSimulation reads."""
    np.savetxt(
        path, np.c_[rows.pressure, rows.energy_density] / ENERGY_UNITS["m^-2"], delimiter="\t"
    )
    return path


def build_solver(workload: Workload, epsrel: float) -> Callable[[], np.ndarray]:
    """Polytropes are tabulated too: lalsuite 8 returns NaN for k2 on its analytic ones."""
    with TemporaryDirectory() as directory:
        models = [
            lal_table(write_two_columns(x, Path(directory, "eos"))) for x in workload.tabulate()
        ]
    pressure = workload.pressure
    return lambda: lal_stars(models, pressure, epsrel)
