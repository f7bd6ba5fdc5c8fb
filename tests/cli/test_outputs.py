"""No command costs the user a file: not with --force, and not on a full disk."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eos_tov as et
from eos_tov.api.report import write_report

FIT = "fit", "--prior-only", "--members", "200", "--out", "fit"


def read_tree(directory="."):
    return {path: path.is_file() and path.read_bytes() for path in Path(directory).rglob("*")}


@pytest.fixture(scope="module")
def stored_fit(tmp_path_factory):
    et.fit(prior_only=True, members=200, out=(directory := tmp_path_factory.mktemp("fit")))
    return directory


@pytest.fixture
def fit_directory(run, stored_fit):
    return Path(shutil.copytree(stored_fit, "fit"))


def test_an_export_replaces_only_an_earlier_export(run, fit_directory):
    assert run("export", "fit", "--member", 1, "--member", 2, "--format", "csv").exit_code == 0
    for name in ("eos-2024.csv", "eos-0004.dat"):
        Path("tables", name).write_text("mine")
    assert run("export", "fit", "--member", 3, "--force").exit_code == 0
    names = {"eos-0003.dat", "eos-0004.dat", "eos-2024.csv", "members.csv"}
    assert {path.name for path in Path("tables").iterdir()} == names
    before, refused = read_tree(), run("export", "fit", "--member", 4, "--force")
    assert (refused.exit_code, read_tree()) == (2, before) and "eos-0004.dat" in refused.stderr


def test_a_fit_replaces_only_an_earlier_fit(fit_directory):
    result = et.load_result(fit_directory)
    Path("fit/star_ellipses.csv").write_text("mine")
    Path("fit/summary.json").unlink()
    previous = os.umask(0o022)
    try:
        write_report(result, fit_directory, force=True)
    finally:
        os.umask(previous)
    assert Path("fit/star_ellipses.csv").read_text() == "mine"
    assert {Path("fit", x).stat().st_mode & 0o777 for x in ("result.h5", "fit.png")} == {0o644}
    Path("summary.json").write_text("{}")
    with pytest.raises(et.InputError, match="not part of an earlier"):
        write_report(result, ".", force=True)


def test_an_input_is_never_an_output(run):
    et.save_eos(et.load_eos("SLy"), "sly.csv")
    before, refused = read_tree(), run("solve", "sly.csv", "--csv", "sly.csv", "--force")
    assert (refused.exit_code, read_tree()) == (2, before)


@pytest.mark.parametrize(
    "arguments",
    [
        (*FIT, "--force"),
        ("solve", "SLy", "--csv", "fit/radius_band.csv", "--table", "fit/fit.png", "--force"),
    ],
)
def test_a_full_disk_exits_1_and_changes_nothing(fit_directory, arguments):
    resource = pytest.importorskip("resource")
    et.solve_structure(et.load_eos("SLy"), 0.5)  # Numba's cache is written before the limit applies
    before = read_tree()
    process = subprocess.run(
        [sys.executable, "-m", "eos_tov.cli", *arguments],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert process.returncode == 1 and "File too large" in process.stderr
    assert "Traceback" not in process.stderr and read_tree() == before
