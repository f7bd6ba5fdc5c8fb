from dataclasses import replace

import numpy as np
import pytest

import eos_tov as et
from eos_tov.defaults import METHODS
from eos_tov.nn.reconstruction import optimize_ensemble
from eos_tov.observations.mergers import compute_component_masses, compute_lambda_tilde
from eos_tov.observations.model import Observation, Observations

QUICK = {"members": 40, "steps": 400}


def test_real_pulsars_give_the_published_radius(example_fit):
    # Rutherford et al. (2024), arXiv:2407.06790, speed-of-sound model: 12.01 -0.75 +0.56 km at 95%.
    summary = example_fit.summary()
    assert 11.26 < summary["radius_1p4_km"]["median"] < 12.57
    assert summary["max_mass_msun"]["lower"] > 1.9
    assert summary["emulator_error"]["radius_rms_km"] < 0.01
    assert 3 < summary["constrained_up_to_nsat"]["median"] < 7


def test_samples_a_merger_and_theory_give_what_the_posterior_does(messengers):
    data, options = messengers
    network, exact = (
        et.fit(data, members=300, **options),
        et.fit(data, method="posterior", members=800, **options),
    )
    evidences = [x.sampling["log_evidence"] for x in (network, exact)]
    assert evidences[0] == pytest.approx(evidences[1], abs=0.12)
    for name in ("radius_1p4", "max_mass", "lambda_1p4", "pressure_2nsat", "pressure_3nsat"):
        a, b = (np.quantile(getattr(x.members, name), [0.16, 0.5, 0.84]) for x in (network, exact))
        assert abs(a[1] - b[1]) < 0.35 * np.ptp(b) / 2 and 0.75 < np.ptp(a) / np.ptp(b) < 1.33
    with pytest.raises(et.InputError, match="no samples"):
        et.fit(data, method="paper")


def test_the_descent_itself_follows_a_merger_through_the_emulator(messengers):
    (merger,) = et.load_observations(messengers[0]).mergers
    sharp = merger._replace(lambda_tilde=900, lambda_tilde_err_minus=20, lambda_tilde_err_plus=20)
    data, prior = Observations((), mergers=(sharp,)), et.get_prior("smooth")
    options = {"members": 40, "steps": 400, "min_mass": 0.5, "progress": lambda *_: None}
    latent = optimize_ensemble(
        data, replace(et.load_emulator(), uses_xla=False), prior, seed=0, **options
    )
    family = et.solve_family(prior.build_eos(latent), rtol=1e-4)
    masses = compute_component_masses(sharp.chirp_mass, sharp.mass_ratio)
    lambdas = (family.at_mass(mass, twin=0).tidal_deformability for mass in masses)
    assert np.median(compute_lambda_tilde(sharp.mass_ratio, *lambdas)) == pytest.approx(900, abs=20)


def test_exact_mocks_give_back_their_eos():
    """Appendix B of the paper."""
    truth = et.load_eos("SFHo")
    result, family = et.fit(et.mock(truth, noise=0, even=True), members=100), et.solve_family(truth)
    compared = (result.mass > 0.999) & (result.mass < 0.95 * family.max_mass)
    density, _, radius = np.array([family.at_mass(mass)[:3] for mass in result.mass[compared]]).T
    np.testing.assert_allclose(np.median(result.members.radius[:, compared], 0), radius, atol=0.05)
    pressure = np.median(result.eos.pressure(density), 0)
    np.testing.assert_allclose(pressure, truth.pressure(density), rtol=0.1)


def test_the_default_fit_reaches_its_ess_and_finds_the_mode_that_the_descent_misses(tmp_path):
    rng = np.random.default_rng(0)
    radius = rng.normal(np.where(np.arange(3000) < 300, 11.0, 13.5), 0.1)
    np.save(tmp_path / "a.npy", np.c_[rng.normal(1.4, 0.03, 3000), radius])
    rows = "name,M,dM,R,dR,file,kind,columns\nA,,,,,a.npy,samples,M R\nB,1.6,0.05,11.2,0.6\n"
    (tmp_path / "o.csv").write_text(rows)
    result, eos = et.fit(tmp_path / "o.csv"), et.draw_eos("smooth", 30_000)
    weights = np.exp(et.log_likelihood(eos, result.observations))
    is_small = et.solve_sequences(eos).interpolate("radius", 1.4) < 12
    expected = np.average(is_small, weights=weights)
    assert expected > 0.7 and np.mean(result.members.radius_1p4 < 12) == pytest.approx(
        expected, abs=0.04
    )
    assert result.sampling["effective_sample_size"] >= 2000
    assert result.sampling["log_evidence"] == pytest.approx(np.log(weights.mean()), abs=0.12)


def test_a_network_fit_that_has_not_converged_gives_no_figures(example, monkeypatch):
    monkeypatch.setattr("eos_tov.sampling.sampler._IMPORTANCE_ATTEMPTS", 0)
    monkeypatch.setattr("eos_tov.sampling.smc._FINAL_AUTOCORRELATION", 1e-9)
    monkeypatch.setitem(METHODS, "posterior", METHODS["posterior"]._replace(steps=5))
    with pytest.raises(et.FitError, match="did not converge") as raised:
        et.fit(example, members=200)
    assert raised.value.result.summary()["max_mass_msun"] is None


def test_the_seed_decides_and_the_order_of_rows_does_not(example):
    rows = et.load_observations(example).rows[:3]
    first, again, other = (
        et.fit(Observations(order), seed=seed, **QUICK).all_members
        for order, seed in ((rows, 1), (rows[::-1], 1), (rows, 2))
    )
    np.testing.assert_array_equal(first.pressure, again.pressure)
    np.testing.assert_array_equal(first.source_chi_squared, again.source_chi_squared[:, ::-1])
    assert not np.isin(first.max_mass, other.max_mass).any()


def test_fifty_sources_fit_and_plot(sly, tmp_path):
    summary = et.fit(et.mock(sly, stars=50, noise=0.02), out=tmp_path, **QUICK).summary()
    assert summary["radius_1p4_km"]["median"] == pytest.approx(11.706, abs=0.2)
    assert (tmp_path / "fit.png").stat().st_size > 10_000


def test_a_mass_alone_cuts_the_prior_and_piles_nothing_up(tmp_path):
    heavy = Observations((Observation("A", 2.6, 0.02, 0.02),))
    fitted = et.fit(heavy, out=tmp_path, members=300).members.max_mass
    prior = et.solve_family(et.draw_eos("smooth", 3000), rtol=1e-3).max_mass
    prior, levels = prior[prior > 2.6], [0.025, 0.25, 0.5, 0.75]
    expected = np.quantile(prior, levels)
    np.testing.assert_allclose(np.quantile(fitted, levels), expected, atol=0.08)


def test_light_masses_hide_no_tension():
    stars = [
        Observation(name, 1.4, 0.005, 0.005, r, 0.2, 0.2) for name, r in (("A", 11), ("B", 12.15))
    ]
    # Without it, a curve that turns over near 1.4 Msun would pass through both.
    stars.append(Observation("heavy", 2.1, 0.02, 0.02))
    light = [Observation(f"light {i}", 1.0, 0.01, 0.01) for i in range(20)]
    summary = et.fit(Observations(tuple(stars + light)), **QUICK).summary()
    assert summary["best_chi_squared"] == pytest.approx(1.15**2 / (2 * 0.2**2), abs=0.3)
    assert any("tension" in warning for warning in summary["warnings"])


def test_a_star_below_the_minimum_mass_is_refused():
    with pytest.raises(et.InputError, match="min_mass"):
        et.fit(Observations((Observation("A", 0.3, 0.02, 0.02, 14, 0.5, 0.5),)))


def test_data_that_no_eos_fits_give_no_figures(example):
    rows = (*et.load_observations(example).rows, Observation("tiny", 2.0, 0.02, 0.02, 6, 0.2, 0.2))
    with pytest.raises(et.FitError, match=r"No EoS.*tiny") as raised:
        et.fit(Observations(rows), **QUICK)
    assert raised.value.result.summary()["radius_1p4_km"] is None
