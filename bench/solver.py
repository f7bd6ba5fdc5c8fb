"""Work-precision measurements of the solver and its peers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np

from eos_tov.bench.peers import PEERS, ExternalPeer, Peer
from eos_tov.bench.peers.external import PeerEnvironment
from eos_tov.bench.timing import Measurement, limit_solver_threads, measure_solvers
from eos_tov.bench.workloads import (
    EVALUATED_EOS_COUNT,
    Workload,
    build_solver_input,
    compute_max_errors,
)
from eos_tov.defaults import BATCH_RTOL
from eos_tov.solver.stars import solve_stars

OWN_SOLVER = "eos-tov"
RTOLS = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
_GPU_BATCH_FACTOR = 50  # times the CPU's batch: a smaller batch does not saturate a GPU

Row = dict[str, Any]  # of the JSON report


class _Configuration(NamedTuple):
    solver: str
    setting: str
    device: str = "cpu"
    threads: int | None = 1  # None on a GPU


type _Case = tuple[_Configuration, Callable[[], Any]]


def _solve_with_threads(thread_count: int, *arguments: Any, **options: Any) -> Any:
    with limit_solver_threads(thread_count):
        return solve_stars(*arguments, **options)[1:4]


def _list_own_cases(workload: Workload, count: int, gpu: bool) -> Iterator[_Case]:
    targets: list[tuple[str, int | None]]
    targets = [("cpu", threads) for threads in sorted({1, numba.get_num_threads()})]
    for rtol in RTOLS:
        eos, density = build_solver_input(workload, rtol)
        # Tighter tolerances get fewer EoSs, so that each case takes about the same time.
        size = max(EVALUATED_EOS_COUNT, round(count * min(1, rtol / BATCH_RTOL) ** 0.2))
        for device, threads in targets + [("cuda", None)] * gpu:
            rows = np.arange(size * (threads or _GPU_BATCH_FACTOR)) % len(eos)
            yield (
                _Configuration(OWN_SOLVER, f"rtol {rtol:.0e}", device, threads),
                partial(
                    _solve_with_threads,
                    threads or 1,
                    eos[rows],
                    density[rows],
                    rtol=rtol,
                    device=device,
                ),
            )


def _describe_peer(peer: Peer | ExternalPeer, setting: float) -> _Configuration:
    return _Configuration(
        peer.name, f"{peer.setting_name} {setting:{'.0e' if setting < 1 else ''}}"
    )


def _list_peer_cases(workload: Workload) -> Iterator[_Case]:
    for peer in PEERS:
        for setting in peer.settings if peer.is_installed else ():
            solve = peer.build_solver(workload.take_first(peer.eos_count), setting)
            yield _describe_peer(peer, setting), solve


def _build_row(configuration: _Configuration, measurement: Measurement, truth: np.ndarray) -> Row:
    stars = np.asarray(measurement.stars)
    eos_count = min(stars.shape[1], truth.shape[1])
    return {
        **configuration._asdict(),
        "judged_eos": eos_count,
        "max_relative_error": compute_max_errors(stars[:, :eos_count], truth[:, :eos_count]),
        "stars": stars[0].size,
        "us_per_star": 1e6 * measurement.seconds / stars[0].size,
        "compile_seconds": measurement.compile_seconds,
    }


def find_matching_row(peer: Row, rows: list[Row]) -> Row | None:
    """The fastest single-threaded row of eos-tov in which no error exceeds the peer's."""
    limits = {k: np.inf if x is None else x for k, x in peer["max_relative_error"].items()}

    def is_eligible(row: Row) -> bool:
        errors = row["max_relative_error"]
        return (row["solver"], row["threads"]) == (OWN_SOLVER, 1) and all(
            errors[k] is not None and errors[k] <= limit for k, limit in limits.items()
        )

    return min(filter(is_eligible, rows), key=lambda row: row["us_per_star"], default=None)


def add_speedups(rows: list[Row]) -> list[Row]:
    """Of a peer's settings that match the same row of eos-tov, only the fastest gets a speed-up.

    The others may have reached the error floor of the peer's table, where more work gains nothing.
    """
    counted = set()
    for row in sorted(rows, key=lambda row: row["us_per_star"]):
        match = None if row["solver"] == OWN_SOLVER else find_matching_row(row, rows)
        row["matched_by"], row["speed_up"] = match and match["setting"], None
        if match and (row["solver"], match["setting"]) not in counted:
            counted.add((row["solver"], match["setting"]))
            row["speed_up"] = row["us_per_star"] / match["us_per_star"]
    return rows


def benchmark_solvers(
    workload: Workload,
    count: int,
    *,
    gpu: bool = False,
    environment: PeerEnvironment | None = None,
    repeats: int = 3,
) -> list[Row]:
    """eos-tov solves `count` EoSs per thread. A workload with fewer is repeated."""
    cases = dict([*_list_own_cases(workload, count, gpu), *_list_peer_cases(workload)])
    measurements = dict(zip(cases, measure_solvers(list(cases.values()), repeats), strict=True))
    if environment:
        measurements |= {
            _describe_peer(peer, setting): environment.measure_peer(
                peer, workload.take_first(peer.eos_count), setting, repeats
            )
            for peer in environment.peers
            for setting in peer.settings
        }
    truth = workload.take_first(EVALUATED_EOS_COUNT).compute_truth()
    return add_speedups([_build_row(*item, truth) for item in measurements.items()])
