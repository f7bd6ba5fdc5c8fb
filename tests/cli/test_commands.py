import json
import os
import subprocess
import sys
from importlib.metadata import version

import pytest

import eos_tov as et

SLY = "34.384,3.005,2.988,2.851"


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | environment
    )


def test_solve(run):
    report = json.loads(run("solve", "--polytrope", SLY, "--json").stdout)
    # Read et al. (2009) give 2.049 Msun and 11.736 km for the table that these parameters fit.
    assert report["max_mass_msun"] == pytest.approx(2.049, abs=0.002)
    assert report["radius_1p4_km"] == pytest.approx(11.736, abs=0.05)
    assert f"{report['lambda_1p4']:.2f}" in run("solve", "--polytrope", SLY).stdout


def test_solve_without_a_canonical_star_and_with_acausal_ones(run):
    soft = json.loads(run("solve", "--polytrope", "33.9,2.2,2,2", "--json").stdout)
    assert soft["max_mass_msun"] < 1.4 and soft["radius_1p4_km"] is soft["lambda_1p4"] is None
    assert "Sound reaches c" in run("solve", "--polytrope", "34.269,2.830,3.445,3.348").stdout


def test_mock_then_fit(run, tmp_path):
    assert run("mock", "--polytrope", SLY, "--stars", 3, "--out", "m.csv").exit_code == 0
    (tmp_path / "m.csv").write_text(
        (tmp_path / "m.csv").read_text().replace("mock 001", "[/b]:cat:")
    )
    outcome = run("fit", "m.csv", "--members", 40, "--steps", 400)
    assert (
        outcome.exit_code == 0 and "R1.4 (km)" in outcome.stdout and "[/b]:cat:" in outcome.stdout
    )
    radius = et.load_result("m-fit/result.h5").summary()["radius_1p4_km"]
    assert radius["lower"] < 11.706 < radius["upper"]
    printed = float(outcome.stdout.split("R1.4 (km)")[1].split()[0])
    assert printed == pytest.approx(radius["median"], abs=0.05)
    assert "--force" in run("fit", "m.csv").stderr


def test_a_failed_fit_exits_1_with_null_figures(run, tmp_path):
    (tmp_path / "o.csv").write_text("name,M,dM,R,dR\nhuge,1.4,0.05,30,0.5\n")
    outcome = run("fit", "o.csv", "--members", 20, "--steps", 200, "--json")
    report = json.loads(outcome.stdout)
    assert (outcome.exit_code, report["status"], report["max_mass_msun"]) == (1, "no_fit", None)
    assert "huge" in outcome.stderr


def test_build_dataset_then_train_until_the_time_is_spent(run, tmp_path):
    built = json.loads(run("build-dataset", "--count", "3e2", "--out", "d.h5", "--json").stdout)
    assert built["kept"] == len(et.load_dataset("d.h5").mass) == 300
    (tmp_path / "e-loss.png").write_text("old")
    printed = run("train", "d.h5", "--minutes", 1e-9, "--out", "e.keras").stdout
    assert "30 held-out EoSs" in printed and "R^2" in printed and "e-loss-2.png" in printed
    assert (tmp_path / "e-loss.png").read_text() == "old"
    assert run("train", "d.h5", "--minutes", 1e-9, "--out", "e.keras", "--force").exit_code == 0
    assert (tmp_path / "e-loss.png").read_text() == "old" and len(list(tmp_path.glob("*.png"))) == 2
    record = et.load_emulator("e.keras").record
    assert (record["dataset"]["count"], record["steps"]) == (300, 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "missing.csv"], "missing.csv: no such file"),
        (["fit", "missing.csv", "--method", "magic"], "Choose from"),
        (["fit", "missing.csv", "--seed", -1], "seed"),
        (["fit", "."], "is a directory"),
        (["solve", "SLy", "--mass", 1.4, 2.0], "with commas"),
        (["solve", "--polytrope", "34,3"], "four numbers"),
        (["solve", "--polytrope", "3.4e34,3,3,3"], "never meets"),
        (["mock", "--polytrope", SLY, "--noise", 5], "0.05 is 5%"),
        (["build-dataset", "--prior", "flat"], "smooth, polytrope,"),
        (["build-dataset", "--count", 0], "at least 1"),
        (["build-dataset", "--out", "."], "is a directory"),
        (["train", "missing.h5"], "no such file"),
    ],
)
def test_bad_input_exits_2(run, tmp_path, arguments, cause):
    outcome = run(*arguments)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert cause in outcome.stderr and not list(tmp_path.iterdir())


def test_version_and_short_help(run):
    assert run("--version").stdout == f"eos-tov {version('eos-tov')}\n"
    assert "Example: eos-tov fit" in run("fit", "-h").stdout and "..." not in run("-h").stdout[60:]


def test_an_interrupt_that_a_callback_swallows_still_ends_the_command():
    outcome = run_python(
        "import ctypes, signal, time, eos_tov.cli.main as m, eos_tov.cli.__main__ as process\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def swallowed(): raise KeyboardInterrupt\n"
        "def app(**_):\n"
        "    ctypes.CFUNCTYPE(None)(swallowed)()\n"
        "    for _ in range(99): time.sleep(0.1)\n"
        "m.app = app\n"
        "process.main()"
    )
    assert (outcome.returncode, outcome.stderr) == (130, "")


def test_help_imports_nothing_heavy():
    outcome = run_python(
        "import sys, eos_tov.cli.main; print({'numpy', 'numba'} & set(sys.modules))"
    )
    assert outcome.stdout == "set()\n"


def test_only_the_first_run_compiles_and_says_so_and_none_loads_tensorflow(tmp_path):
    code = (
        "import sys; from eos_tov.cli.main import app;"
        f"app(['solve', '--polytrope', '{SLY}', '--json'], standalone_mode=False);"
        "assert 'tensorflow' not in sys.modules"
    )
    first, second = (run_python(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "Compiling" in first.stderr
    assert (second.returncode, second.stderr, second.stdout) == (0, "", first.stdout)
