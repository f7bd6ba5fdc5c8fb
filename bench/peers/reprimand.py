"""RePrimAnd, which works in G = c = Msun = 1. See worker.py."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np


def build_solver(problem: SimpleNamespace) -> Callable[[], np.ndarray]:
    import pyreprimand

    pressure_scale = problem.solar_mass_km**2 / problem.per_km2
    density_scale = problem.baryon_mass * pressure_scale

    def build_model(table: dict[str, list[float]], max_rho: float) -> Any:
        rho = np.array(table["density"]) * density_scale
        pressure = np.array(table["pressure"]) * pressure_scale
        gamma = np.diff(np.log(pressure)) / np.diff(np.log(rho))
        if not problem.is_tabulated:
            scale = (pressure[0] / rho[0] ** gamma[0]) ** (1 / (1 - gamma[0]))
            return pyreprimand.make_eos_barotr_pwpoly(scale, [0, *rho[1:-1]], gamma, max_rho)
        specific_energy = np.array(table["energy_density"]) * pressure_scale / rho - 1
        columns = rho, specific_energy, pressure, np.sqrt(table["sound_speed_squared"])
        rho_range = pyreprimand.range(rho[1], max_rho)
        return pyreprimand.make_eos_barotr_spline(
            *columns, [], [], True, rho_range, 1 / (gamma[0] - 1)
        )

    central_rho = (np.array(problem.central_density) * density_scale).tolist()
    curves = [
        (build_model(table, 1.01 * row[-1]), row)
        for table, row in zip(problem.tables, central_rho, strict=True)
    ]
    accuracy = pyreprimand.star_acc_simple(acc_tov=problem.setting, acc_deform=10 * problem.setting)

    def solve_star(model: Any, rho: float) -> tuple[float, float, float]:
        star = pyreprimand.get_tov_properties(model, rho, accuracy)
        radius = star.circ_radius * problem.solar_mass_km
        return star.grav_mass, radius, star.deformability.lambda_tidal

    def solve() -> np.ndarray:
        stars = [[solve_star(model, rho) for rho in row] for model, row in curves]
        return np.moveaxis(np.array(stars), 2, 0)

    return solve
