import errno
import json
import re
from pathlib import Path

import eos_tov as et

OBSERVATIONS = "name,mass,mass_err,radius,radius_err\n[bold]A,1.4,0.1,12,1\nB,2.0,0.05\n"


def test_table_json_and_files_agree(run):
    Path("obs.csv").write_text(OBSERVATIONS)
    et.save_eos(et.load_eos("SFHo"), "table.dat")
    words = ["compare", "obs.csv", "--prior", "quark", "--eos", "SLy", "--eos", "table.dat"]
    words += ["--members", 200, "--symmetry-energy", "PREX", "--out", "out"]
    done = run(*words)
    assert done.exit_code == 0 and "[bold]A" in done.stdout
    assert "Left out for all models: PREX" in done.stdout
    summary = json.loads(Path("out/comparison.json").read_text())
    assert [model["name"] for model in summary["models"]] == ["quark", "SLy", "table.dat"]
    printed = float(re.search(r"quark +(\S+) \+- ", done.stdout)[1])
    assert abs(printed - summary["models"][0]["log_evidence"]) <= 0.005
    assert et.load_result("out/1-quark.h5").summary()["prior"] == "quark"

    refused = run(*words)
    assert refused.exit_code == 2 and "--force" in refused.stderr
    Path("out/notes.txt").write_text("mine")
    done = run("compare", "obs.csv", "--eos", "SLy", "--out", "out", "--force", "--json")
    assert (
        json.loads(done.stdout)["models"][0]["log_evidence"] == summary["models"][1]["log_evidence"]
    )
    names = {path.name for path in Path("out").iterdir()}
    assert names == {"comparison.json", "comparison.png", "comparison.pdf", "notes.txt"}


def test_directory_given_as_eos_names_the_remedy(run):
    Path("obs.csv").write_text(OBSERVATIONS)
    Path("tables").mkdir()
    refused = run("compare", "obs.csv", "--eos", "tables")
    assert refused.exit_code == 2 and "name it with --prior" in refused.stderr


def test_the_plot_and_the_directory_are_one_transaction(run, monkeypatch):
    Path("obs.csv").write_text(OBSERVATIONS)
    words = ["compare", "obs.csv", "--eos", "SLy", "--out", "out", "--plot", "figure.svg"]

    def fail_on_svg(figure, path, **_):
        if path.suffix == ".svg":
            raise OSError(errno.ENOSPC, "no space", str(path))
        path.write_text("figure")

    with monkeypatch.context() as patch:
        patch.setattr("matplotlib.figure.Figure.savefig", fail_on_svg)
        assert run(*words).exit_code == 1
    assert [path.name for path in Path().iterdir()] == ["obs.csv"]
    assert "90% intervals" in run(*words, "--interval", 90).stdout
    assert Path("figure.svg").exists() and Path("out/comparison.png").exists()
