"""A user's own prior and likelihood terms."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import norm

import eos_tov as et


class ConstantSoundSpeed:
    """cs^2 is uniform from 0.2 to `top`. Draws above 1 are invalid."""

    dimension = 2

    def __init__(self, top=1.0):
        self.top = top

    def compute_parameters(self, latent):
        return {"cs2": 0.2 + (self.top - 0.2) * ndtr(latent[:, 0])}

    def build_eos(self, latent):
        cs2 = np.c_[0.02 + 0.2 * ndtr(latent[:, 1]), self.compute_parameters(latent)["cs2"]]
        return et.sound_speed_eos([0.16, 0.35, 1.6], cs2, pressure=2.5)


class Term:
    def __init__(self, function, name="mine"):
        self.compute_log_likelihood, self.name = function, name


RADIUS = Term(lambda stars: norm.logpdf(stars.interpolate("radius", mass=1.9), 11.5, 0.4), "R/1.9")


@pytest.fixture(scope="module")
def brute_force():
    latent = norm.ppf(np.mgrid[0.5:50, 0.5:50].reshape(2, -1).T / 50)
    family = et.solve_family(ConstantSoundSpeed().build_eos(latent), rtol=1e-4)
    return family.max_mass, np.nan_to_num(norm.pdf(family.at_mass(1.9, twin=0).radius, 11.5, 0.4))


@pytest.mark.parametrize("top", [1.0, 3.0])
def test_the_posterior_and_evidence_are_those_of_the_valid_part_of_the_prior(brute_force, top):
    max_mass, weights = brute_force
    result = et.fit(prior=ConstantSoundSpeed(top), terms=[RADIUS], members=1000)
    run = result.summary()["sampling"]
    assert abs(run["log_evidence"] - np.log(weights.mean())) < 3.5 * run["log_evidence_error"] < 0.1
    assert result.members.max_mass.mean() == pytest.approx(
        np.average(max_mass, weights=weights), abs=0.02
    )
    assert not result.summary()["prior_only"] and result.members.max_mass.min() > 1.9


def test_a_result_opens_without_its_prior_and_terms(tmp_path, example):
    result = et.fit(example, prior=ConstantSoundSpeed(), terms=[RADIUS], members=200, out=tmp_path)
    code = (
        f"import eos_tov as et; print(et.load_result({str(tmp_path)!r}).to_dataframe().to_json())"
    )
    frame = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    cs2 = result.eos.matter(1.0).sound_speed_squared
    np.testing.assert_allclose(list(frame["cs2"].values()), cs2, atol=1e-9)
    radius = et.solve_family(result.eos, rtol=1e-6).at_mass(1.9).radius
    expected = norm.logpdf(radius, 11.5, 0.4)
    np.testing.assert_allclose(list(frame["log_likelihood[R/1.9]"].values()), expected, atol=0.03)
    assert result.summary()["prior"] == "ConstantSoundSpeed" and (tmp_path / "fit.png").exists()
    et.plot_corner([result]).savefig(tmp_path / "corner.png", dpi=20)


def test_a_term_works_with_a_named_prior_and_the_moment_of_inertia():
    term = Term(lambda stars: norm.logpdf(stars.interpolate("moment_of_inertia", 1.338), 70, 3))
    result = et.fit(
        prior=et.get_prior("polytrope", saturation_pressure=(2, 3)), terms=[term], members=200
    )
    density = et.solve_family(result.eos, rtol=1e-5).at_mass(1.338, twin=0).central_density
    inertia = et.solve_structure(result.eos, density, rtol=1e-5, paired=True).moment_of_inertia
    assert inertia.mean() == pytest.approx(70, abs=1.5)
    assert result.to_dataframe()["saturation_pressure"].between(2, 3).all()
    assert result.summary()["prior_options"]["saturation_pressure"] == [2, 3]


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ([Term(lambda stars: np.where(stars.max_mass > 2, np.nan, 0))], "gave ln L = nan"),
        ([Term(lambda stars: np.full(len(stars), np.inf))], "gave ln L = inf"),
        ([Term(lambda stars: 0.0)], "one log-likelihood for each"),
        ([Term(lambda stars: stars.max_mass > 2)], "one log-likelihood for each"),
        ([Term(lambda stars: stars.interpolate("size", 1.4))], "unknown quantity"),
        ([Term(lambda stars: np.random.default_rng().random(len(stars)))], "deterministic"),
        ([RADIUS, RADIUS], "2 terms are named"),
        ([len], "no likelihood term"),
        (RADIUS, "must be a list"),
    ],
)
def test_a_faulty_term_is_refused(terms, cause):
    with pytest.raises(et.InputError, match=cause):
        et.fit(prior=ConstantSoundSpeed(), terms=terms, members=200)


def test_a_prior_may_give_a_list_of_tables():
    """Quark stars, whose Mmax is 1.9637 Msun at B = 60 MeV/fm^3 and scales as B^(-1/2)."""

    class BagModel:
        dimension = 1

        def build_eos(self, latent):
            energies = (np.geomspace(4 * b, 60 * b, 12) for b in 40 + 80 * ndtr(latent[:, 0]))
            return [et.tabulated_eos(e, (e - e[0]) / 3) if e[0] < 320 else None for e in energies]

    result = et.fit(
        prior=BagModel(),
        terms=[Term(lambda x: np.where(x.max_mass > 1.9637, 0, -np.inf))],
        members=200,
    )
    assert result.sampling["log_evidence"] == pytest.approx(np.log(20 / 40), abs=0.08)


def test_a_term_cannot_change_what_the_next_one_sees():
    term = Term(lambda stars: np.subtract(stars.max_mass, 2, out=stars.max_mass))
    with pytest.raises(ValueError, match="read-only"):
        et.fit(prior=ConstantSoundSpeed(), terms=[term], members=200)


def test_a_term_that_conflicts_with_the_prior_brings_a_warning():
    term = Term(lambda stars: norm.logpdf(stars.interpolate("radius", 1.4), 18, 0.3))
    assert "far out in the prior" in str(
        et.fit(terms=[term], members=200, seed=None).summary()["warnings"]
    )


def test_figures_that_causality_or_the_end_of_the_eos_cut_bring_warnings(tmp_path):
    prior = ConstantSoundSpeed()
    prior.build_eos = lambda x: et.four_parameter_polytrope(
        34.3 + 0.2 * ndtr(x[:, 0]), 3.2, 3.5, 3.5
    )
    assert "heaviest causal one" in str(et.fit(prior=prior, members=200).summary()["warnings"])
    prior.build_eos = lambda x: et.sound_speed_eos([0.16, 0.35], 0.1 * ndtr(x[:, :1]), pressure=2)
    result = et.fit(prior=prior, members=200, out=tmp_path)
    assert "have no P(3 n_sat)" in str(result.summary()["warnings"])


def test_a_closure_does_not_resume_with_a_changed_prior(tmp_path):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    options = {"truths": "SLy", "count": 5, "stars": 1, "noise": 0.2, "members": 200}
    with pytest.raises(KeyboardInterrupt):
        et.closure(tmp_path / "c.json", prior=ConstantSoundSpeed(), progress=interrupt, **options)
    with pytest.raises(et.InputError, match="fingerprint of the prior"):
        et.closure(tmp_path / "c.json", prior=ConstantSoundSpeed(0.9), resume=True, **options)


def test_a_faulty_prior_is_refused():
    single, flat = ConstantSoundSpeed(), ConstantSoundSpeed()
    single.build_eos, flat.dimension = lambda latent: et.load_eos("SLy"), 0
    for prior, cause in (
        (single, "one for each row"),
        (flat, "dimension"),
        (ConstantSoundSpeed, "instance"),
    ):
        with pytest.raises(et.InputError, match=cause):
            et.fit(prior=prior, terms=[RADIUS])
    with pytest.raises(et.InputError, match="no option 'gamma'"):
        et.get_prior("smooth", gamma=(1, 2))


def test_a_fit_error_pickles_with_its_result():
    data = et.Observations([et.Observation("huge", 1.4, 0.05, 0.05, 20, 0.5, 0.5)])
    with pytest.raises(et.FitError) as raised:
        et.fit(data, prior=ConstantSoundSpeed(), members=200)
    error = pickle.loads(pickle.dumps(raised.value))
    assert str(error) == str(raised.value) and error.result.summary()["status"] == "no_fit"
    with pytest.raises(et.FitError, match="No EoS"):
        error.result.to_dataframe()
