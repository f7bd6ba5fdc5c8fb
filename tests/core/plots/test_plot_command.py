from pathlib import Path

from typer.testing import CliRunner

import eos_tov as et
from eos_tov.cli.main import app

RESULT = str(Path(__file__).parents[2] / "stored" / "result-3.h5")


def run_plot(*arguments):
    return CliRunner().invoke(app, ["plot", RESULT, *arguments], catch_exceptions=False)


def test_options_reach_both_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    et.save_eos(et.load_eos("DD2"), "mine.csv")
    options = "--eos mine.csv --truth SLy --interval 90 --panel inertia --quantity max_mass"
    assert run_plot(*options.split(), "--out", "a.svg", "--corner", "b.svg").exit_code == 0
    for name in "a.svg", "b.svg":
        assert all(x in (tmp_path / name).read_text() for x in ("(90%)", "truth: SLy", "mine.csv"))


def test_a_refused_option_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--corner" in run_plot("--quantity", "max_mass").stderr
    assert "unknown quantity" in run_plot("--quantity", "x", "--corner", "c.png").stderr
    assert "unknown panel" in run_plot("--panel", "x").stderr
    assert not list(tmp_path.iterdir())
