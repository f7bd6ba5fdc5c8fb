import json
from pathlib import Path

import eos_tov as et

STORED = Path(__file__).parents[1] / "stored"


def test_results_of_every_format_report_side_by_side(run):
    results = sorted(STORED.glob("result-*.h5"))
    words = ["report", *results, "--mass", 1.2, "--out", "t.tex", "--out", "t.json"]
    done = run(*words, "--json")
    summary = json.loads(done.stdout)
    assert summary == json.loads(Path("t.json").read_text())
    assert [x["name"] for x in summary["results"]] == [x.stem for x in results]
    for column, path in zip(summary["results"], results, strict=True):
        expected = et.load_result(path).summary()["max_mass_msun"]["median"]
        assert column["quantities"]["max_mass_msun"]["median"] == expected
    assert "--force" in run(*words).stderr
    assert "must end in" in run("report", results[0], "--out", "t.pdf").stderr
    assert "--density must" in run("report", results[0], "--density", 0.16).stderr


def test_a_long_fit_prints_its_worst_sources(run):
    et.mock(et.load_eos("SLy"), stars=31, noise=0.1).save("many.csv")
    words = ["--prior", "quark", "--members", 200, "--mass-prior", "flat", "--interval", 68]
    printed = run("fit", "many.csv", *words, "--leave-one-out").stdout
    assert "68% intervals" in printed and printed.count("mock 0") == 20
    assert "10 largest residuals of 31" in printed and "10 largest tensions of 31" in printed
