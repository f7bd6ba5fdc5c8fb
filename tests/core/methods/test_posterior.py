import json
import subprocess
import sys

import numpy as np
import pytest

import eos_tov as et
from eos_tov.likelihood.pqcd import compute_pqcd_likelihood
from eos_tov.observations.model import Observation

LEVELS = [0.16, 0.5, 0.84]


def fit_posterior(*rows, **options):
    return et.fit(et.Observations(rows), method="posterior", **{"members": 400} | options)


@pytest.mark.parametrize(
    ("prior", "mass_prior"), [("smooth", "flat"), ("polytrope", "uniform-to-mmax")]
)
def test_it_agrees_with_weighting_the_prior_by_brute_force(prior, mass_prior):
    """A radius at a well-known mass, and a heavy star: the weights need no integral."""
    rows = Observation("A", 1.4, 1e-3, 1e-3, 12.5, 0.7, 0.7), Observation("B", 2.0, 1e-3, 1e-3)
    result = fit_posterior(*rows, prior=prior, mass_prior=mass_prior, members=1000)
    family = et.solve_family(et.draw_eos(prior, 8000), rtol=1e-3)
    radius, max_mass = np.nan_to_num(family.at_mass(1.4, twin=0).radius), family.max_mass
    weights = np.exp(-0.5 * ((radius - 12.5) / 0.7) ** 2) / (0.7 * np.sqrt(2 * np.pi))
    weights *= (max_mass > 2) / (max_mass - 0.5) ** (0 if mass_prior == "flat" else 2)
    for actual, values in (result.members.radius_1p4, radius), (result.members.max_mass, max_mass):
        expected = np.quantile(values, LEVELS, weights=weights, method="inverted_cdf")
        np.testing.assert_allclose(
            np.quantile(actual, LEVELS), expected, atol=0.1 * np.ptp(expected)
        )
    assert result.sampling["log_evidence"] == pytest.approx(np.log(weights.mean()), abs=0.15)


def test_the_prior_alone_is_the_prior_and_its_cuts_can_be_set(example):
    wide = et.fit(example, prior_only=True, members=600, saturation_pressure=(1, 25))
    assert np.quantile(wide.members.pressure[:, 0], [0, 0.5, 1]) == pytest.approx([1, 5, 25], 0.2)
    assert wide.summary()["prior_only"] and wide.sampling["log_evidence"] == pytest.approx(
        0, abs=0.01
    )


def test_a_stiff_eos_is_cut_only_by_what_the_user_can_see_and_set():
    stiff = Observation("A", 1.4, 0.05, 0.05, 17.0, 0.1, 0.1)
    with pytest.raises(et.FitError, match="saturation_pressure"):
        fit_posterior(stiff, steps=100)
    actual = fit_posterior(stiff, saturation_pressure=(1.5, 30)).summary()["radius_1p4_km"]
    assert actual["median"] == pytest.approx(17, abs=0.15)


class Needles:
    """Thousands of thin sheets, between which no move leads."""

    name = "needles"

    def compute_log_likelihood(self, sequences):
        return -0.5 * (np.sin(100 * np.log(sequences.eos.pressure(0.5))) / 1e-4) ** 2


def test_a_sampler_that_has_not_converged_gives_no_figures():
    with pytest.raises(et.FitError, match="did not converge") as raised:
        et.fit(terms=[Needles()], prior="polytrope", members=200, steps=100)
    summary = raised.value.result.summary()
    assert summary["radius_1p4_km"] is summary["sampling"]["log_evidence"] is None


def test_light_pulsars_do_not_bound_the_maximum_mass(example):
    rows = et.load_observations(example).rows
    light = [Observation(f"light {i:02d}", 1.2 + 0.004 * i, 0.01, 0.01) for i in range(60)]
    alone, together = (
        fit_posterior(*x).summary()["max_mass_msun"] for x in (rows, (*rows, *light))
    )
    assert together == pytest.approx(alone, abs=0.01)
    assumed = fit_posterior(*rows, *light, mass_prior="uniform-to-mmax").summary()["max_mass_msun"]
    assert assumed["upper"] < alone["median"]


def test_light_mergers_do_not_bound_the_maximum_mass(tmp_path):
    """Sixty mergers of MPA1-pp, whose Mmax is 2.456 Msun, with one heavy pulsar."""
    rng, truth = np.random.default_rng(0), et.solve_sequences(et.load_eos("MPA1-pp"))
    lines = ["name,file,kind,columns,mass,mass_err", "pulsar,,,,2.08,0.07"]
    for index in range(60):
        m2, m1 = np.sort(rng.normal(1.35, 0.09, 2))
        true = truth.interpolate("tidal_deformability", [[m1, m2]])
        lambdas = np.abs(rng.normal(true + rng.normal(0, 250, 2), 250, (600, 2)))
        q = 1 - np.abs(1 - rng.normal(m2 / m1, 0.05, 600))
        chirp_mass = np.full(600, (m1 * m2) ** 0.6 / (m1 + m2) ** 0.2)
        np.save(tmp_path / f"{index}.npy", np.c_[chirp_mass, q, lambdas])
        lines.append(f"event {index:02d},{index}.npy,gw,chirp_mass q lambda1 lambda2")
    (tmp_path / "o.csv").write_text("\n".join(lines))
    max_mass = et.fit(
        tmp_path / "o.csv", method="posterior", members=200, mass_prior="flat"
    ).summary()["max_mass_msun"]
    assert max_mass["lower"] < 2.456 < max_mass["upper"]


def test_a_batch_takes_the_options_of_a_fit(messengers, example):
    options = {
        "method": "posterior",
        "members": 200,
        "mass_prior": "uniform-to-mmax",
        **messengers[1],
    }
    (batched,) = et.fit_batch([et.load_observations(example)], [3], **options)
    assert batched.summary() == et.fit(example, seed=3, **options).summary()
    assert {"pqcd", "chiral_eft"} < set(batched.summary()["terms"])


def test_many_stars_near_the_maximum_mass_bring_a_warning(sly, example):
    crowded, sparse = et.mock(sly, stars=50).rows, et.load_observations(example).rows
    for rows, expected in (crowded, True), (sparse, False):
        assert (
            "Eddington"
            in str(fit_posterior(*rows, members=200, mass_prior="flat").summary()["warnings"])
        ) == expected


def test_a_mass_under_the_minimum_is_refused():
    with pytest.raises(et.InputError, match="min_mass"):
        fit_posterior(Observation("A", 0.3, 0.02, 0.02))


def test_every_kind_of_data_with_no_tensorflow_and_back_from_its_file(messengers, tmp_path):
    data, options = messengers
    arguments = ["fit", str(data), "--method", "posterior", "--members", "300", "--json", "--pqcd"]
    arguments += ["--chiral-eft", str(options["chiral_eft"]), "--out", str(tmp_path)]
    code = f"import sys; sys.modules['tensorflow'] = None; sys.argv[1:] = {arguments}"
    code += "; from eos_tov.cli.__main__ import main; main()"
    printed = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True).stdout)
    result = et.load_result(tmp_path)
    assert {**result.summary(), "out": str(tmp_path)} == printed
    read = et.with_theory(et.load_observations(data), **options)
    np.testing.assert_array_equal(
        *(et.log_likelihood(result.eos, x) for x in (read, result.observations))
    )
    assert 2 < np.median(result.members.pressure[:, 0]) < 3
    center = et.solve_family(result.eos, rtol=1e-4).max_mass_star.central_density[:, None]
    assert np.mean(compute_pqcd_likelihood(center, *result.eos.matter(center)[:2]) > 0) > 0.97


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prior": "polytrope", "method": "network"}, "only the prior smooth"),
        ({"method": "posterior", "prior": "flat"}, "unknown prior"),
        ({"method": "posterior", "members": 50}, "at least 200"),
        ({"method": "posterior", "emulator": "x.keras"}, "no emulator"),
        ({"saturation_pressure": (1, 20), "method": "network"}, "within 1.2 to 10"),
        ({"mass_prior": "peaked"}, "unknown mass prior"),
        ({"member": 100}, "unknown option"),
        ({"chiral_eft": "none.csv"}, "no such file"),
    ],
)
def test_bad_settings(example, options, cause):
    with pytest.raises(et.InputError, match=cause):
        et.fit(example, **options)


def test_the_lesser_mode_of_a_source_is_no_misfit(tmp_path):
    rng = np.random.default_rng(0)
    radius = rng.normal(np.where(np.arange(4000) < 3520, 11, 13), 0.15)
    np.save(tmp_path / "a.npy", np.c_[rng.normal(1.4, 0.05, 4000), radius])
    (tmp_path / "o.csv").write_text(
        "name,M,dM,R,dR,file,kind,columns\nA,,,,,a.npy,samples,M R\nB,1.4,0.05,13,0.1\n"
    )
    actual = et.fit(tmp_path / "o.csv", method="posterior", members=400).summary()["sources"][0]
    assert actual["fitted_radius_km"] == pytest.approx(13, abs=0.1)
    assert actual["residual_sigma"] == pytest.approx(np.sqrt(2 * np.log(88 / 12)), abs=0.3)


def test_theory_that_is_named_counts_and_its_tension_shows(messengers):
    path, theory = messengers
    options = {"chiral_eft": theory["chiral_eft"], "prior_only": True, "members": 400}
    constrained = et.fit(path, **options)
    assert 2 < np.median(constrained.eos.pressure(0.16)) < 3.1 and "band" not in str(
        constrained.summary()["warnings"]
    )
    conflicting = et.fit(path, saturation_pressure=(6, 8), **options)
    assert "outside the chiral-EFT band" in str(conflicting.summary()["warnings"])
    with pytest.raises(et.InputError, match="need a band"):
        et.fit(path, chiral_eft_to=2)
    with pytest.raises(et.InputError, match="merger has a star of 1"):
        et.fit(path, min_mass=1.35)
