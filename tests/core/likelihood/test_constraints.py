"""The symmetry energy, chiral EFT as a hard bound, and the matching density of pQCD."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal, norm

import eos_tov as et
from eos_tov.likelihood.pqcd import compute_pqcd_states

NO_SOURCES = et.Observations(())
PULSAR = et.Observations([et.Observation("pulsar", 2.0, 0.05, 0.05)])


@pytest.fixture
def band(tmp_path):
    (tmp_path / "band.csv").write_text("n_fm3,P_low,P_high\n0.1,0.6,0.9\n0.16,2,4\n0.24,5,12\n")
    return tmp_path / "band.csv"


def is_inside_band(eos):
    density = np.linspace(0.16, 0.24, 9)
    low, high = (np.interp(density, [0.16, 0.24], edge) for edge in ([2, 5], [4, 12]))
    return ((low <= eos.pressure(density)) & (eos.pressure(density) <= high)).all(axis=1)


def test_symmetry_energy_matches_brute_force(tmp_path):
    prior, options = et.get_prior("metamodel"), ["crex", "L=70+-30"]
    result = et.fit(prior=prior, symmetry_energy=options, members=300, out=tmp_path)
    latent = np.random.default_rng(0).standard_normal((4000, prior.dimension))
    latent = latent[prior.build_eos(latent).is_valid]
    energy, slope = prior.compute_symmetry_energy(prior.compute_parameters(latent))
    covariance = np.array([[2.7**2, 0.8 * 2.7 * 25], [0.8 * 2.7 * 25, 25**2]])
    log_weights = multivariate_normal([31.4, 32], covariance).logpdf(np.c_[energy, slope])
    log_weights += norm(70, 30).logpdf(slope)
    weights = np.exp(log_weights - logsumexp(log_weights))
    error = np.hypot(np.linalg.norm(weights), result.sampling["log_evidence_error"])
    expected = logsumexp(log_weights) - np.log(len(latent))
    assert result.sampling["log_evidence"] == pytest.approx(expected, abs=3 * error)

    loaded = et.load_result(tmp_path)
    assert loaded.observations.symmetry_energy == result.observations.symmetry_energy
    slope = prior.compute_symmetry_energy(loaded.members.parameters)[1]
    entry = loaded.summary()["constraints"]["symmetry_energy"][1]
    assert entry["residual_sigma"] == pytest.approx(np.median(abs(slope - 70) / 30), rel=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"symmetry_energy": "PREX"}, "smooth has no symmetry energy"),
        ({"symmetry_energy": "PREX", "prior": "quark"}, "quark has no symmetry energy"),
        ({"symmetry_energy": ["PREX", "prex"], "prior": "metamodel"}, "2 terms are named"),
        ({"symmetry_energy": "PREX-3"}, "takes PREX, CREX"),
        ({"symmetry_energy": "J=32"}, "takes PREX, CREX"),
        ({"symmetry_energy": "J=106+-37,L=38+-4"}, "J = 106.0, outside"),
        ({"symmetry_energy": "J=32+-1,J=33+-1"}, "twice"),
        ({"symmetry_energy": "J=32+-1,correlation=0.5"}, "needs both"),
        ({"symmetry_energy": et.SymmetryEnergy("mine", slope=50)}, "the error None"),
        ({"symmetry_energy": [32, 1]}, "not 32"),
        ({"chiral_eft_hard": True}, "needs a band"),
        ({"pqcd_density": 0.96}, "from 2 to 30 n_sat"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(et.InputError, match=message):
        et.fit(PULSAR, **options)


def test_terms_are_refused_for_eos_that_they_do_not_describe(band, sly):
    with pytest.raises(et.InputError, match="no symmetry energy"):
        et.log_likelihood(sly, et.with_theory(PULSAR, symmetry_energy="CREX"))
    with pytest.raises(et.InputError, match="self-bound"):
        et.log_likelihood(et.draw_eos("quark", 2), et.with_theory(PULSAR, chiral_eft=band))


@pytest.mark.parametrize("is_hard", [True, False])
def test_fraction_inside_band(band, tmp_path, is_hard):
    result = et.fit(prior_only=True, chiral_eft=band, chiral_eft_hard=is_hard, members=500)
    result.save(tmp_path / "result.h5")
    reported = et.load_result(tmp_path / "result.h5").summary()["constraints"]["chiral_eft"]
    assert reported == {"hard": is_hard, "fraction_inside": is_inside_band(result.eos).mean()}
    assert (reported["fraction_inside"] == 1) == is_hard
    if is_hard:  # Z is the fraction of the prior that lies inside
        expected = np.log(is_inside_band(et.draw_eos("smooth", 20_000, seed=5)).mean())
        assert result.sampling["log_evidence"] == pytest.approx(expected, abs=0.07)


@pytest.mark.parametrize("density", [5, 10, 20])
def test_pqcd_matching_density(density):
    """The EoSs end at 12 n_sat, where they are matched if the density is higher."""
    eos, n = et.draw_eos("smooth", 60, seed=4), 0.16 * min(density, 12 - 1e-8)
    expected = []
    for pressure, energy in zip(eos.pressure(n), eos.energy_density(n), strict=True):
        mu, count = (energy + pressure) / n, 0
        for high_density, high_pressure in zip(*compute_pqcd_states(), strict=True):
            least, most = (x * (2600**2 - mu**2) / 2 for x in (n / mu, high_density / 2600))
            count += n < high_density * mu / 2600 and least < high_pressure - pressure < most
        expected.append(count / 41)
    actual = et.log_likelihood(eos, et.with_theory(NO_SOURCES, pqcd_density=density))
    assert np.exp(actual) == pytest.approx(expected, abs=1e-9)
    assert density == 5 or 0 < np.mean(expected) < 0.9


def test_pqcd_density_beyond_the_prior_is_reported(tmp_path):
    et.fit(prior_only=True, pqcd_density=20, members=200).save(tmp_path / "result.h5")
    summary = et.load_result(tmp_path / "result.h5").summary()
    assert summary["constraints"]["pqcd"] == {
        "matching_density_nsat": 20,
        "fraction_matched_lower": 1,
    }
    assert any("`pqcd_density`" in warning for warning in summary["warnings"])
