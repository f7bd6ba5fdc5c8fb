"""Other TOV solvers, run on the same workloads as eos-tov."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from eos_tov.bench.peers import lal, odeint
from eos_tov.bench.workloads import EVALUATED_EOS_COUNT, Rows, Workload


class Peer(NamedTuple):
    """A solver that runs in this process."""

    name: str
    module: str
    packages: tuple[str, ...]
    # Does all set-up. The function that it returns is timed, and returns (3, n_eos, n_stars)
    # M, R and Lambda.
    build_solver: Callable[[Workload, Any], Callable[[], np.ndarray]]
    setting_name: str
    settings: tuple[float, ...]
    # Slow peers solve fewer EoSs, which can only lower their maximum errors.
    eos_count: int = EVALUATED_EOS_COUNT

    @property
    def is_installed(self) -> bool:
        return find_spec(self.module) is not None


class ExternalPeer(NamedTuple):
    """A solver that needs an older Python, and so runs in another interpreter."""

    name: str
    module: str
    packages: tuple[str, ...]
    script: str  # a file in this directory that defines build_solver(problem)
    tabulate: Callable[[Workload, Any], list[Rows]]  # its input, given a setting
    setting_name: str
    settings: tuple[float, ...]
    eos_count: int = EVALUATED_EOS_COUNT


LAL = Peer(
    name="LALSimulation",
    module="lalsimulation",
    packages=("lalsuite",),
    build_solver=lal.build_solver,
    setting_name="epsrel",
    settings=(1e-3, 1e-4, 1e-5, 1e-6, 1e-8),
)
PEERS = (LAL, Peer("SciPy", "scipy", ("scipy",), odeint.build_solver, "rtol", (1e-4, 1e-7), 1))
EXTERNAL_PEERS = (
    ExternalPeer(
        name="jester",
        module="jesterTOV",
        packages=("jesterTOV", "jax"),
        script="jester.py",
        tabulate=Workload.tabulate,
        setting_name="rows",
        settings=(200, 1000),
    ),
    ExternalPeer(
        name="RePrimAnd",
        module="pyreprimand",
        packages=("reprimand",),
        script="reprimand.py",
        tabulate=lambda workload, _: workload.compute_knots(),
        setting_name="acc",
        settings=(1e-3, 1e-4),
        eos_count=1,
    ),
)
