"""The named priors in fits, closure tests and datasets."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import eos_tov as et
from eos_tov.cli.main import app

OPTIONS = {
    "spectral": {"g0": [0.5, 1.2], "max_sound_speed": 1.1},
    "metamodel": {"l_sym": [40.0, 70.0], "node_count": 4},
    "phase-transition": {"energy_jump": [0.5, 1.0]},
    "quark": {"bag_constant": [50.0, 90.0]},
    "neural": {"saturation_pressure": [2.0, 4.0], "width": 4},
}
STARS = "name,mass,mass_err,radius,radius_err\na,1.4,0.1,12,1\nb,2.0,0.1,11.5,1\n"


@pytest.fixture
def stars(tmp_path):
    (tmp_path / "stars.csv").write_text(STARS)
    return tmp_path / "stars.csv"


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("name", OPTIONS)
def test_a_fit_records_its_options_and_matches_reweighted_draws(name, stars, tmp_path):
    options, prior = OPTIONS[name], et.get_prior(name, **OPTIONS[name])
    et.fit(stars, prior=name, prior_options=options, members=400).save(tmp_path / "result.h5")
    result = et.load_result(tmp_path / "result.h5")
    summary, frame = result.summary(), result.to_dataframe()
    assert et.get_prior(name, **summary["prior_options"]) == prior
    key, (low, high) = next(iter(options.items()))
    interval = summary["parameters"][key]
    assert low < interval["lower"] < interval["upper"] < high
    assert interval["median"] == pytest.approx(frame[key].median())
    max_mass = et.solve_sequences(result.eos).max_mass
    np.testing.assert_allclose(max_mass, frame["max_mass_msun"], rtol=3e-4)

    weights = np.exp(et.log_likelihood(et.draw_eos(prior, 3000), et.load_observations(stars)))
    error = np.hypot(
        weights.std() / weights.mean() / 3000**0.5, result.sampling["log_evidence_error"]
    )
    assert result.sampling["log_evidence"] == pytest.approx(np.log(weights.mean()), abs=3.5 * error)


def test_the_command_prints_parameters_and_probabilities(stars, tmp_path):
    ranges = ["transition_density=0.2,0.3", "energy-jump=0.1", "crust=DD2"]
    outcome = run_command(
        *["fit", stars, "--prior", "phase-transition", "--members", 200, "--out", tmp_path / "fit"],
        *[f"--prior-option={text}" for text in ranges],
    )
    assert "transition_density (fm^-3)" in outcome.stdout and "energy_jump" not in outcome.stdout
    assert "Probability that twin stars exist: 0.0" in outcome.stdout
    summary = et.load_result(tmp_path / "fit").summary()
    assert summary["prior_options"]["energy_jump"] == [0.1, 0.1]
    assert summary["probabilities"]["has_hybrid_stars"]["value"] == 1


@pytest.mark.parametrize("name", OPTIONS)
def test_a_dataset_holds_the_seeded_draws(name, tmp_path):
    arguments = {"prior": name, "prior_options": OPTIONS[name], "seed": 3}
    counts = et.build_dataset(tmp_path / "data.h5", 200, **arguments)
    data, prior = et.load_dataset(tmp_path / "data.h5"), et.get_prior(name, **OPTIONS[name])
    assert counts.kept == 200 and OPTIONS[name].items() <= data.settings["prior_options"].items()
    np.testing.assert_array_equal(
        data.pressure, et.draw_eos(prior, 200, seed=3).pressure(data.density)
    )
    assert et.build_dataset(tmp_path / "data.h5", 200, resume=True, **arguments) == counts
    with pytest.raises(et.InputError, match="prior_options"):
        et.build_dataset(tmp_path / "data.h5", 200, resume=True, prior=name, seed=3)


@pytest.mark.parametrize(("name", "truth"), [("quark", "quark"), ("spectral", "phase-transition")])
def test_a_closure_test_writes_finite_statistics(name, truth, tmp_path):
    report = et.closure(tmp_path / "closure.json", prior=name, truths=[truth], count=2, stars=3)
    assert report["statuses"] == {"ok": 2} and json.dumps(report, allow_nan=False)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("quark", {"bag_constant": (90, 50)}, "two ascending numbers from 10 to 500 MeV/fm"),
        ("quark", {"bag_constant": (50, np.nan)}, "bag_constant must be"),
        ("quark", {"crust": "SLy"}, "no option 'crust'"),
        (
            "quark",
            {"bag_constant": 60, "sound_speed_squared": 0.5, "energy_per_baryon": 900},
            "fix every",
        ),
        ("metamodel", {"node_count": 2.5}, "an integer"),
        ("metamodel", {"l_sym": "soft"}, "l_sym must be"),
        ("spectral", {"max_sound_speed": (1, 1.1)}, "must be a number"),
        ("spectral", {"g0": (1.8, 2)}, "overlap"),
        ("phase-transition", {"transition_density": (0.12, 0.5)}, "from saturation"),
        ("neural", {"width": 30}, "at most 499"),
        ("smooth", [("crust", "SLy")], "must map"),
    ],
)
def test_invalid_options_are_refused(name, options, cause, stars):
    with pytest.raises(et.InputError, match=cause):
        et.fit(stars, prior=name, prior_options=options)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--prior-option", "g0"], "NAME=LOW,HIGH"),
        (["--prior-option", "g0=a,b"], "takes numbers"),
        (["--prior-option", "g0=1", "--prior-option", "g0=1"], "twice"),
        (["--prior-option", "saturation_pressure=2,3", "--saturation-pressure", "2,3"], "also in"),
    ],
)
def test_malformed_flags_are_refused(arguments, cause, stars):
    outcome = run_command("fit", stars, *arguments)
    assert outcome.exit_code and cause in outcome.stderr


def test_quark_matter_refuses_chiral_eft(messengers):
    path, theory = messengers
    with pytest.raises(et.InputError, match="chiral EFT does not describe"):
        et.fit(path, prior="quark", **theory)


def test_spectral_reproduces_ligo_virgo_on_gw170817(reference_data, tmp_path):
    """The samples of LIGO-P1800115 give a median R1.4 of 11.88 km."""
    samples = reference_data / "observations/posteriors/GW170817_GWTC1_lowspin_source_frame.dat"
    (tmp_path / "gw.csv").write_text(f"name,file,kind\nGW170817,{samples},gw\n")
    prior = et.get_prior("spectral", max_sound_speed=1.1, min_max_mass=1.97)
    eos = et.draw_eos(prior, 2000)
    weights = np.exp(et.log_likelihood(eos, et.load_observations(tmp_path / "gw.csv")))
    radius = et.solve_sequences(eos).interpolate("radius", 1.4)
    median = np.quantile(radius, 0.5, weights=weights, method="inverted_cdf")
    assert median == pytest.approx(11.88, abs=0.3)
