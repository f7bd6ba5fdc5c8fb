import sys

import numpy as np
import pytest

import eos_tov as et
from eos_tov.bench.commands import JOBS, Job, _run_python, benchmark_commands
from eos_tov.bench.emulator import compute_finite_differences
from eos_tov.bench.solver import add_speedups, find_matching_row
from eos_tov.bench.workloads import compute_max_errors
from eos_tov.priors.gridded import build_paper_eos
from eos_tov.progress import ignore_progress


def make_row(solver, us, *errors, threads=1):
    named = dict(zip(("mass", "radius", "lambda"), errors, strict=True))
    return {
        "solver": solver,
        "setting": us,
        "threads": threads,
        "us_per_star": us,
        "max_relative_error": named,
    }


def test_matching_row_is_single_threaded_with_no_larger_error():
    own_rows = [
        make_row("eos-tov", 1, 1, 1, 9),
        make_row("eos-tov", 3, 1, 1, 1),
        make_row("eos-tov", 4, 0, 0, 0),
    ]
    own_rows.append(make_row("eos-tov", 2, 1, 1, 1, threads=2))
    assert find_matching_row(make_row("peer", 50, 2, 2, 2), own_rows) is own_rows[1]
    assert find_matching_row(make_row("peer", 50, 2, 2, None), own_rows) is own_rows[0]
    assert find_matching_row(make_row("peer", 50, 2, 2, 0.5), own_rows[:2]) is None


def test_only_the_fastest_matching_peer_setting_gets_a_speedup():
    rows = [
        make_row("eos-tov", 2, 1, 1, 1),
        make_row("peer", 900, 2, 2, 2),
        make_row("peer", 100, 2, 2, 3),
    ]
    assert [x["speed_up"] for x in add_speedups(rows)] == [None, None, 50]


def test_max_error_is_none_if_a_star_is_missing():
    errors = compute_max_errors([[1, 1.5], [1, np.nan], [1, 1]], np.ones((3, 2)))
    assert errors == {"mass": 0.5, "radius": None, "lambda": 0}


def test_finite_differences_skip_only_stars_that_do_not_change():
    density = np.geomspace(0.13, 0.9, 6)
    pressure, factor = 1.5 * (density[None] / 0.13) ** 2.8, np.exp(1e-4 * (np.arange(6) == 3))
    low, high = (
        et.solve_stars(build_paper_eos(density, p), density, rtol=1e-10).radius
        for p in (pressure / factor, pressure * factor)
    )
    derivatives = compute_finite_differences(
        build_paper_eos(density, pressure), density, pressure, 1e-5, 1e-10
    )
    assert derivatives[1, :, 1:, 2] == pytest.approx((high - low)[:, 1:] / 2e-4, abs=1e-3)


def test_commands_run_at_two_sizes_and_report_exit_codes():
    rows = benchmark_commands(0, ignore_progress, [JOBS[0], Job("train {}.h5", 1, "EoSs")])
    assert [(x["size"], x["exit_code"]) for x in rows] == [(1000, 0), (10_000, 0), (1, 2), (10, 2)]
    assert rows[1]["command"] == "solve table-10000.dat"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not report peak memory")
def test_peak_memory_excludes_the_parent_process(tmp_path):
    parent_array = np.ones(50_000_000)
    peaks = [
        _run_python(["-c", f"b'x' * {size}"], tmp_path)["peak_memory_mb"]
        for size in (0, 200_000_000)
    ]
    assert peaks[0] < 100 < 200 < peaks[1] < parent_array.nbytes / 1e6
