import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import eos_tov as et
from eos_tov.examples.with_emcee import sample_with_emcee


def test_emcee_finds_the_posterior_of_a_fit():
    star = et.Observation.from_errors("A", mass=1.8, mass_err=0.1, radius=11, radius_err=0.5)
    prior, data = et.get_prior("quark", energy_per_baryon=900), et.Observations([star])
    latent = sample_with_emcee(prior, data, walkers=32, steps=150).get_chain(discard=30, flat=True)
    radius = et.solve_sequences(prior.build_eos(latent[::3])).interpolate("radius", 1.4)
    expected = et.fit(data, prior=prior, members=800).members.radius_1p4
    assert radius.mean() == pytest.approx(expected.mean(), abs=0.25 * expected.std())
    assert radius.std() == pytest.approx(expected.std(), rel=0.2)


def test_the_complete_analysis(tmp_path, monkeypatch, capsys):
    directory = tmp_path / "paper"
    monkeypatch.setattr("sys.argv", ["", str(directory), "--members", "200"])
    runpy.run_path(Path(__file__).parents[1] / "examples" / "analysis.py", run_name="__main__")
    assert "90% credible" in capsys.readouterr().out
    assert {"table.tex", "bands.pdf", "corner.pdf"} < {path.name for path in directory.iterdir()}
    table = pd.read_csv(directory / "table.csv", index_col="quantity")
    samples = pd.read_csv(directory / "samples.csv")["radius_2_km"]
    assert table.loc["radius_2_km", "median[Smooth]"] == pytest.approx(np.nanmedian(samples))
