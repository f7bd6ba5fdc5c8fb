"""On a prior of one parameter, quadrature gives every leave-one-out posterior exactly."""

import numpy as np
import pytest
from scipy.special import logsumexp, ndtr, ndtri

import eos_tov as et
from eos_tov.methods.source_mixture import sum_other_columns
from eos_tov.results import cross_validation

star = et.Observation.from_errors
LATENT = ndtri((np.arange(4000) + 0.5) / 4000)
SOURCES = [
    star("wide", mass=1.4, mass_err=0.01, radius=11.5, radius_err=1.0),
    star("precise", mass=1.5, mass_err=0.001, radius=11.0, radius_err=0.3),
    star("heavy", mass=1.9, mass_err=0.001),
    star("bound", mass=2.05, mass_err=0, kind="max_mass_upper_bound"),
]
OUTLIER = star("outlier", mass=1.3, mass_err=0.01, radius=13.2, radius_err=0.3)


class BagPrior:
    dimension = 1

    def build_eos(self, latent):
        return et.build_quark_eos(bag_constant=60 * np.exp(0.2 * latent[:, 0]))


def fit(sources, mergers=(), **options):
    options = {"prior": BagPrior(), "members": 400, "leave_one_out": True} | options
    return et.fit(et.Observations(sources, mergers=mergers), **options)


def get_entries(result):
    return {entry["name"]: entry for entry in result.summary()["leave_one_out"]}


def assert_matches_quadrature(result, mass_prior="flat"):
    eos = BagPrior().build_eos(LATENT[:, None])
    terms = et.log_likelihood(eos, result.observations, mass_prior=mass_prior, per_term=True)
    max_mass, total = et.solve_sequences(eos).max_mass, sum(terms.values())
    for name, entry in get_entries(result).items():
        if entry["algorithm"] == "failed":
            continue
        others = sum(x for key, x in terms.items() if key != name)
        log_predictive = logsumexp(total) - logsumexp(others)
        full, weights = (np.exp(x - logsumexp(x)) for x in (total, others))
        gain = full[full > 0] @ terms[name][full > 0] - log_predictive
        for key, expected in (
            ("log_predictive_density", log_predictive),
            ("information_gain", gain),
        ):
            assert entry[key] == pytest.approx(expected, abs=4 * entry[f"{key}_error"] + 0.003)
        interval = entry["max_mass_msun"]
        for key, level in (("median", 0.5), ("lower", 0.025), ("upper", 0.975)):
            expected = np.quantile(max_mass, level, weights=weights, method="inverted_cdf")
            error = interval["monte_carlo_errors"][key]
            assert interval[key] == pytest.approx(expected, abs=4 * error + 0.001)


@pytest.mark.parametrize("mass_prior", ["flat", "uniform-to-mmax"])
def test_sharp_bounds_match_quadrature(mass_prior, tmp_path):
    """No sample of the fit lies beyond these, so that reweighting would show them no effect."""
    result = fit(SOURCES, mass_prior=mass_prior)
    assert_matches_quadrature(result, mass_prior)
    assert get_entries(result)["bound"]["max_mass_msun"]["upper"] > 2.06
    assert {x["in_tension"] for x in get_entries(result).values()} == {False}
    result.save(tmp_path / "result.h5")
    assert et.load_result(tmp_path / "result.h5").summary() == result.summary()


def test_unreliable_sources_are_refitted(monkeypatch):
    monkeypatch.setattr(cross_validation, "_MIN_ESS_FRACTION", np.inf)
    monkeypatch.setattr(cross_validation, "_MIXTURE_RUNS", 1)
    monkeypatch.setattr(cross_validation, "_MAX_REFITS", 2)
    result = fit(SOURCES[:3])
    entries = get_entries(result)
    assert [x["algorithm"] for x in entries.values()] == ["failed", "refit", "refit"]
    assert entries["wide"]["p_value"] is None and "for wide" in result.summary()["warnings"][-1]
    assert_matches_quadrature(result)


def test_a_population_matches_a_refit():
    merger = et.Merger.from_errors(
        "merger", chirp_mass=1.19, mass_ratio=0.95, mass_ratio_err=0.1, lambda_tilde=700,
        lambda_tilde_err=150,
    )  # fmt: skip
    result = fit(SOURCES[:1], [merger], mass_prior="population")
    entry = get_entries(result)["merger"]
    refit = fit(SOURCES[:1], mass_prior="population", leave_one_out=False, members=2000).summary()
    expected = result.sampling["log_evidence"] - refit["sampling"]["log_evidence"]
    assert entry["log_predictive_density"] == pytest.approx(expected, abs=0.2)
    for key, value in refit["radius_1p4_km"].items():
        error = entry["radius_1p4_km"]["monte_carlo_errors"][key]
        assert entry["radius_1p4_km"][key] == pytest.approx(value, abs=5 * error)


def test_an_outlier_has_its_exact_tension_even_if_nothing_fits():
    others = [SOURCES[1]._replace(name=str(i)) for i in range(6)]
    with pytest.raises(et.FitError) as error:
        fit([*others, OUTLIER])
    entries = get_entries(error.value.result)
    assert [name for name, x in entries.items() if x["in_tension"]] == ["outlier"]
    assert entries["outlier"]["radius_1p4_km"] is None
    eos = BagPrior().build_eos(LATENT[:, None])
    weights = np.exp(et.log_likelihood(eos, et.Observations(others)))
    radius = np.nan_to_num(et.solve_sequences(eos).interpolate("radius", 1.3))
    expected = -ndtri(np.average(ndtr((radius - 13.2) / 0.3), weights=weights))
    assert expected > 5 and entries["outlier"]["tension_sigma"] == pytest.approx(expected, abs=0.1)


def test_a_precise_source_is_in_no_tension_with_a_vague_prediction():
    precise = star("precise", mass=1.4, mass_err=0.001, radius=11.3, radius_err=0.02)
    assert get_entries(fit([SOURCES[0], precise]))["precise"]["tension_sigma"] < 0.5


def test_tables_are_reweighted_exactly():
    result = fit(SOURCES, prior=BagPrior().build_eos(LATENT[:, None]))
    assert {x["algorithm"] for x in get_entries(result).values()} == {"reweighting"}
    assert_matches_quadrature(result)


def test_the_sum_of_the_other_columns_survives_minus_infinity():
    values = np.array([[1, 2, 4], [-np.inf, 2, 4], [-1e19, 2, 4]])
    expected = [[6, 5, 3], [6, -np.inf, -np.inf], [6, -1e19, -1e19]]
    np.testing.assert_array_equal(sum_other_columns(values), expected)


@pytest.mark.parametrize(
    ("options", "message"), [({"method": "paper"}, "posterior"), ({"prior_only": True}, "one star")]
)
def test_fits_without_a_posterior_are_refused(example, options, message):
    with pytest.raises(et.InputError, match=f"`leave_one_out`.*{message}"):
        et.fit(example, leave_one_out=True, **options)
