import json
from pathlib import Path
from unittest.mock import Mock

import pytest

import eos_tov as et
from eos_tov.api.report import write_report

STORED = Path(__file__).parents[1] / "stored"


def test_results_of_every_method_overlay(run, tmp_path):
    results = [STORED / f"result-{name}.h5" for name in ("1", "2", "2-posterior")]
    labels = ["--label", "$a$", "--label", "_b", "--label", r"$\bad{$"]
    assert run("plot", *results, *labels, "--out", "b.svg", "--corner", "c.png").exit_code == 0
    assert r"$\bad{$ (95%)" in (tmp_path / "b.svg").read_text() and (tmp_path / "c.png").exists()
    assert "--force" in run("plot", results[0], "--out", "b.svg").stderr
    assert "as many labels" in run("plot", results[0], *labels).stderr


@pytest.mark.parametrize(("format", "suffix"), [("lal", "dat"), ("CSV", "csv")])
def test_an_exported_member_has_its_stars(run, tmp_path, format, suffix):
    path = STORED / "result-2-posterior.h5"
    assert run("export", path, "--member", 7, "--format", format).exit_code == 0
    family = et.solve_family(et.load_eos(tmp_path / f"tables/eos-0007.{suffix}"))
    members = et.load_result(path).members
    assert family.max_mass == pytest.approx(members.max_mass[7], rel=1e-4)
    assert family.at_mass(1.4).radius == pytest.approx(members.radius_1p4[7], rel=1e-4)
    assert "numbered from 0 to 199" in run("export", path, "--member", 200).stderr


def test_an_export_leaves_no_draw_of_an_earlier_one(run, tmp_path):
    run("export", STORED / "result-1.h5", "--member", 1)
    (tmp_path / "tables/eos-mine.dat").touch()
    assert run("export", STORED / "result-2.h5", "--member", 2, "--force").exit_code == 0
    assert sorted(x.name for x in tmp_path.glob("tables/eos*")) == ["eos-0002.dat", "eos-mine.dat"]


def test_a_closure_on_quark_stars_has_no_pressure_below_their_surface(run, tmp_path):
    rows = "".join(f"{e},{(e - 280) / 3}\n" for e in range(281, 3000, 40))
    (tmp_path / "quarks.csv").write_text(f"eps [MeV/fm^3],P [MeV/fm^3]\n{rows}")
    arguments = ["--method", "posterior", "--count", 1, "--stars", 2, "--noise", 0.2]
    figures = json.loads(run("closure", "--truth", "quarks.csv", *arguments, "--json").stdout)[
        "figures"
    ]
    assert figures["pressure_1p5nsat_mev_fm3"] is None and figures["max_mass_msun"]["mocks"] == 1
    assert "cannot be higher" in run("closure", "--min-mass", 1.2).stderr


def test_the_example(run, tmp_path, example):
    assert run("example").exit_code == 0 and "--force" in run("example").stderr
    assert (tmp_path / "obs.csv").read_bytes() == example.read_bytes()


def test_an_interrupted_report_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    write_report(et.load_result(STORED / "result-2.h5"), tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr("eos_tov.results.bands.compute_band", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        write_report(et.load_result(STORED / "result-1.h5"), tmp_path, force=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_posterior_of_no_data_is_called_the_prior(run):
    printed = run("fit", "--method", "posterior", "--members", 200).stdout
    assert "This is the prior" in printed and "eos-prior" in printed
