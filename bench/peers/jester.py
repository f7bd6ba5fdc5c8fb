"""jester, under jit and vmap. It solves only tables, at one fixed tolerance. See worker.py."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np


def build_solver(problem: SimpleNamespace) -> Callable[[], np.ndarray]:
    import jax
    from jesterTOV import eos, tov, utils

    @jax.jit
    def interpolate_table(*columns: Any) -> dict[str, Any]:
        _, *interpolated = eos.Interpolate_EOS_model().interpolate_eos(*columns)
        return dict(zip(("p", "h", "e", "dloge_dlogp"), interpolated, strict=True))

    device, names = jax.devices(problem.platform)[0], ("density", "pressure", "energy_density")
    tables = [
        interpolate_table(*(jax.device_put(np.array(table[name]), device) for name in names))
        for table in problem.tables
    ]
    central_pressure = np.array(problem.central_pressure) * utils.MeV_fm_inv3_to_geometric
    solve_curve = jax.jit(jax.vmap(tov.tov_solver, (None, 0)))
    if problem.platform != "cpu":  # one curve would not fill a GPU
        solve_batch = jax.jit(jax.vmap(solve_curve))
        batch = jax.tree.map(lambda *columns: jax.numpy.stack(columns), *tables)

    def solve() -> np.ndarray:
        if problem.platform == "cpu":
            stars: Any = [solve_curve(*x) for x in zip(tables, central_pressure, strict=True)]
        else:
            stars = np.moveaxis(np.array(solve_batch(batch, central_pressure)), 0, 1)
        mass, radius, k2 = np.moveaxis(np.array(stars), 1, 0)
        tidal = 2 / 3 * k2 * (radius / mass) ** 5
        return np.array([mass / 1e3 / problem.solar_mass_km, radius / 1e3, tidal])

    return solve
