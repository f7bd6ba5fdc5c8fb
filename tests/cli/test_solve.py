import csv
import json

import numpy as np
import pytest

import eos_tov as et


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_chosen_stars_and_every_file(run, tmp_path):
    files = "--csv", "s.csv", "--profile", "p.csv", "--table", "t.dat", "--plot", "f.pdf"
    report = json.loads(run("solve", "apr4", "--mass", "1.2,2.2", *files, "--json").stdout)
    assert [star["mass_msun"] for star in report["stars"]] == pytest.approx([1.2, 2.2])
    assert [star["causal"] for star in report["stars"]] == [True, False]
    sequence = read_rows(tmp_path / "s.csv")
    assert max(float(row["mass_msun"]) for row in sequence) == pytest.approx(
        report["max_mass_msun"]
    )
    assert {row["branch"] for row in sequence} == {"0", "-1"}
    assert float(read_rows(tmp_path / "p.csv")[-1]["enclosed_mass_msun"]) == pytest.approx(2.2)
    again = json.loads(run("solve", "t.dat", "--json").stdout)
    assert again["radius_1p4_km"] == pytest.approx(report["radius_1p4_km"], abs=1e-3)
    assert (tmp_path / "f.pdf").read_bytes().startswith(b"%PDF")
    assert "--force" in run("solve", "SLy", "--csv", "s.csv").stderr


def test_a_comparison_keeps_names_as_text(run, tmp_path):
    name = "=[b]$x^$.csv"
    twins = et.sound_speed_eos([0.16, 0.3, 0.55, 2], [0.15, 0, 1], pressure=3)
    et.save_eos(twins, name)
    result = run("solve", name, "PS", "--mass", 1.8, "--csv", "s.csv", "--plot", "f.png")
    assert result.exit_code == 0 and name in result.stdout
    for expected in ("first-order jump", "Stable branches", "PS: no such star"):
        assert expected in result.stdout
    assert {row["eos"] for row in read_rows(tmp_path / "s.csv")} == {f"'{name}", "PS"}
    models = json.loads(run("solve", "DD2", "--polytrope", "34.5,3,3,3", "--json").stdout)["models"]
    assert [model["name"] for model in models] == ["DD2", "34.5,3,3,3"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("solve", "name an EoS"),
        ("solve SFH", "SFHo"),
        ("solve no.dat", "no such file"),
        ("solve SLy --mass 2.1", "maximum mass is 2.049"),
        ("solve SLy --mass heavy", "--mass takes"),
        ("solve SLy PS --table t.dat", "one EoS"),
        ("solve SLy --csv a --table a", "one name"),
        ("solve SLy --plot f.doc", ".png"),
        ("mock SLy --polytrope 34.5,3,3,3", "not both"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(run, tmp_path, words, cause):
    result = run(*words.split())
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, []) and cause in result.stderr


def test_mock_takes_a_name(run):
    assert run("mock", "sly", "--noise", 0, "--even").exit_code == 0
    assert et.load_observations("mock.csv").rows[-1].mass == pytest.approx(2.049, abs=1e-3)


def test_a_remedy_is_a_flag_that_works(run, tmp_path):
    rows = [
        f"{name},{energy},{pressure}\n"
        for name in ("SLy", "DD2")
        for pressure, energy, _ in np.transpose(
            et.load_eos(name).matter(np.geomspace(0.08, 1.4, 30))
        )
    ]
    (tmp_path / "t.csv").write_text("model,eps,P\n" + "".join(rows))
    assert "--model SLy" in run("solve", "t.csv").stderr
    report = json.loads(run("solve", "t.csv", "--model", "SLy", "--json").stdout)
    assert report["max_mass_msun"] == pytest.approx(2.049, abs=1e-3)
    assert run("mock", "t.csv", "--model", "DD2", "--allow-coarse").exit_code == 0


def test_fit_names_the_flag_for_a_confidence_level(run, tmp_path):
    (tmp_path / "o.csv").write_text("# 95% intervals\nM,dM\n1.4,0.196\n")
    assert "--confidence-level 95%" in run("fit", "o.csv").stderr
    run("fit", "o.csv", "--confidence-level", "95%", "--prior-only", "--members", 200)
    (row,) = et.load_result("o-prior").observations.rows
    assert row.mass_err_plus == pytest.approx(0.1, rel=1e-4)
