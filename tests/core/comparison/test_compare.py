import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

import eos_tov as et
from eos_tov.digits import format_log_estimate, format_with_error
from eos_tov.methods import posterior

DATA = et.Observations(
    [
        et.Observation("star", 1.4, 0.15, 0.15, 11.8, 1.0, 1.0),
        et.Observation("$pulsar_1", 1.95, 0.1, 0.1),
    ]
)
PRIORS = ["smooth", "polytrope", "spectral", "metamodel", "phase-transition", "quark", "neural"]


@pytest.fixture(scope="module")
def comparison():
    return et.compare(DATA, priors=PRIORS, eos=["SLy", "PS"], members=400)


@pytest.mark.parametrize("name", PRIORS)
def test_evidence_and_its_parts_match_brute_force(comparison, name):
    prior, model = et.get_prior(name), comparison[name]
    eos = prior.build_eos(np.random.default_rng(7).standard_normal((5000, prior.dimension)))
    each_term = et.log_likelihood(eos[np.flatnonzero(eos.is_valid)], DATA, per_term=True)
    total = sum(each_term.values())
    weights, expected = np.exp(total - logsumexp(total)), logsumexp(total) - np.log(len(total))
    error = np.hypot(model.log_evidence_error, np.sqrt(weights @ weights - 1 / len(total)))
    assert model.log_evidence == pytest.approx(expected, abs=3.5 * error) and error < 0.08
    kept = weights > 0
    for term, values in each_term.items():
        mean, error = model.contributions[term]
        assert mean == pytest.approx(weights[kept] @ values[kept], abs=5 * error + 0.01)
    divergence = weights[kept] @ (total[kept] - expected)
    assert model.occam_penalty.value == pytest.approx(-divergence, abs=0.25)


def test_summary_is_consistent(comparison):
    summary = json.loads(json.dumps(comparison.summary(), allow_nan=False))
    models = {model["name"]: model for model in summary["models"]}
    best = max(summary["models"], key=lambda model: model["log_evidence"])
    assert list(models) == [*PRIORS, "SLy", "PS"] and summary["reference"] == best["name"]
    for model in models.values():
        parts = [part["log_likelihood"] for part in model["contributions"]]
        assert sum(parts) + model["occam_penalty"] == pytest.approx(model["log_evidence"])
        assert model["log_bayes_factor"] == model["log_evidence"] - best["log_evidence"]
    errors = [models[name]["log_evidence_error"] for name in ("quark", "smooth")]
    assert comparison.compute_log_bayes_factor("quark", "smooth").error == pytest.approx(
        np.hypot(*errors)
    )
    assert models["SLy"]["log_evidence"] == et.log_likelihood(et.load_eos("SLy"), DATA)
    assert models["SLy"]["radius_1p4_km"]["median"] == pytest.approx(11.72, abs=0.01)
    assert "over 3.5 sigma from star" not in str(models["SLy"]["warnings"])
    assert models["quark"]["prior_options"] == et.get_prior("quark").get_options()


def test_prior_gives_the_figures_of_fit(comparison):
    summary = et.fit(DATA, method="posterior", members=400).summary()
    assert comparison["smooth"].log_evidence == summary["sampling"]["log_evidence"]
    assert comparison["smooth"].figures["radius_1p4_km"] == summary["radius_1p4_km"]


def test_figure_draws_names_as_text(comparison, tmp_path):
    figure = et.plot_comparison(comparison)
    figure.savefig(tmp_path / "figure.png", dpi=40)
    assert "$pulsar_1" in [label.get_text() for label in figure.axes[-1].get_xticklabels()]


def test_only_common_terms_are_used_and_data_are_read_once(messengers, monkeypatch):
    from eos_tov.observations import data_sources, theory

    paths, read_data = [], theory.read_data
    for module in (data_sources, theory):
        monkeypatch.setattr(module, "read_data", lambda *x: paths.append(x[0]) or read_data(*x))
    (path, options), eos = messengers, {"SLy": "SLy", "bag": et.draw_eos("quark", 1)[0]}
    compared = et.compare(path, eos=eos, symmetry_energy="PREX", **options)
    assert len(paths) == len(set(paths)) == 3
    assert [term.name for term in compared.omitted_terms] == ["PREX", "chiral_eft"]
    assert compared.terms == ["star", "heavy", "merger", "pqcd"]
    assert "Chiral EFT" not in str(compared.summary()["notes"])
    data = et.with_theory(et.load_observations(path), pqcd=True)
    assert compared["SLy"].log_evidence == pytest.approx(
        et.log_likelihood(et.load_eos("SLy"), data)
    )
    assert "chiral_eft" in et.compare(path, eos="SLy", **options).terms


def test_model_that_does_not_converge_has_no_evidence(monkeypatch):
    sample_posterior = posterior.sample_posterior

    def sample_without_converging(*arguments, **options):
        draws = sample_posterior(*arguments, **options)
        return draws._replace(diagnostics=draws.diagnostics._replace(converged=False))

    monkeypatch.setattr(posterior, "sample_posterior", sample_without_converging)
    compared = et.compare(DATA, priors="quark", eos="SLy", members=200)
    quark, sly = compared.summary()["models"]
    assert quark["status"] == "not_converged" and sly["log_bayes_factor"] == 0
    assert quark["log_evidence"] is quark["log_bayes_factor"] is quark["radius_1p4_km"] is None


def test_zero_likelihood_gives_no_evidence(tmp_path):
    bound = et.Observation("bound", 2.2, 0, 0, kind="max_mass_upper_bound")
    data = replace(DATA, rows=[*DATA.rows, bound])
    stiff = et.sound_speed_eos(np.geomspace(0.16, 1.92, 4), [0.3, 0.9, 0.99], pressure=2.5)
    compared = et.compare(data, eos={"DD2": "DD2", "stiff": stiff}, pqcd_density=10, out=tmp_path)
    assert [(x.status, x.log_evidence) for x in compared.models] == [("excluded", None)] * 2
    assert "zero likelihood under bound, pqcd" in compared["stiff"].warnings[0]
    assert json.loads((tmp_path / "comparison.json").read_text())["reference"] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name the models"),
        ({"priors": ["smooth", "Smooth"]}, "2 models are named"),
        ({"priors": "smoth"}, "unknown prior"),
        ({"eos": ["SLy"] * 61}, "limit is 60"),
        ({"eos": "SLy", "method": "paper"}, "unknown option 'method'"),
        ({"priors": "smooth", "prior_options": {"k_sat": 240}}, "no named prior has"),
        ({"eos": [3.0]}, "is not an EoS"),
    ],
)
def test_bad_models_are_refused(options, message):
    with pytest.raises(et.InputError, match=message):
        et.compare(DATA, **options)


@given(st.floats(-1e4, 100), st.floats(0.01, 3))
def test_printed_digits_follow_the_error(value, error):
    printed, printed_error = format_with_error(value, error).split(" +- ")
    assert abs(float(printed) - value) <= error and len(printed_error.strip("0.")) == 1
    assert len(printed.partition(".")[2]) == len(printed_error.partition(".")[2])
    assert 10.0 ** -len(format_log_estimate(value, error).partition(".")[2]) >= min(error / 2, 1)
