"""Runs a peer in another Python environment, in which eos-tov is not installed."""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from eos_tov import units
from eos_tov.bench.peers import EXTERNAL_PEERS, ExternalPeer
from eos_tov.bench.timing import Measurement
from eos_tov.bench.workloads import Workload
from eos_tov.errors import EosTovError, InputError, require

_WORKER = Path(__file__).with_name("worker.py")


def _call_worker(python: str, task: str, **arguments: Any) -> Any:
    """Return the result of one of worker.py's tasks. Peers print to stdout, so it uses a file."""
    with TemporaryDirectory() as directory:
        output = Path(directory, "result.json")
        process = subprocess.run(
            [python, "-P", _WORKER, task, output],
            input=json.dumps(arguments, default=np.ndarray.tolist),
            capture_output=True,
            text=True,
        )
        if process.returncode or not output.exists():
            cause = process.stderr.strip().rpartition("\n")[2] or "no output"
            raise EosTovError(
                f"{python} exited with status {process.returncode} in {task}: {cause}"
            )
        return json.loads(output.read_text())


class PeerEnvironment(NamedTuple):
    python: str
    peers: tuple[ExternalPeer, ...]  # those that are installed
    versions: dict[str, str]  # of their packages

    def measure_peer(
        self,
        peer: ExternalPeer,
        workload: Workload,
        setting: float,
        repeats: int,
        platform: str = "cpu",
    ) -> Measurement:
        """The peer's process times itself, so start-up and transfer are excluded."""
        problem = {
            "setting": setting,
            "platform": platform,
            "tables": [table._asdict() for table in peer.tabulate(workload, setting)],
            "is_tabulated": workload.parameters is None,
            "central_density": workload.density,
            "central_pressure": workload.pressure,
            "solar_mass_km": units.SOLAR_MASS_KM,
            "per_km2": units.PER_KM2,
            "baryon_mass": units.BARYON_MASS,
        }
        result = _call_worker(
            self.python, "measure_solver", script=peer.script, problem=problem, repeats=repeats
        )
        return Measurement(**result | {"stars": np.array(result["stars"])})


def inspect_peer_environment(python: str | os.PathLike[str]) -> PeerEnvironment:
    """Raise InputError unless `python` runs and has at least one external peer."""
    python, packages = os.fspath(python), {peer.module: peer.packages for peer in EXTERNAL_PEERS}
    try:
        installed = _call_worker(python, "find_versions", packages=packages)
    except (OSError, EosTovError) as error:
        raise InputError(f"`peer_python` must be a Python 3.11 or newer: {error}") from None
    require(
        installed,
        f"`peer_python` is {python}, which has none of "
        f"{', '.join(peer.packages[0] for peer in EXTERNAL_PEERS)} installed.",
    )
    return PeerEnvironment(
        python,
        tuple(peer for peer in EXTERNAL_PEERS if peer.module in installed),
        {name: version for versions in installed.values() for name, version in versions.items()},
    )
