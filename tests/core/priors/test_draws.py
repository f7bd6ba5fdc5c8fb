import numpy as np
import pytest
from scipy.stats import ks_2samp

import eos_tov as et
from eos_tov.priors.draws import draw_parameters
from eos_tov.priors.polytrope import SEGMENT_TOPS
from eos_tov.priors.smooth import GRID


def test_smooth_is_wide():
    family = et.solve_family(et.draw_eos("smooth", 2000), rtol=1e-3)
    radius = np.nanquantile(family.at_mass(1.4, twin=0).radius, [0.025, 0.975])
    mass = np.quantile(family.max_mass, [0.025, 0.975])
    assert radius[0] < 10 and radius[1] > 15
    assert mass[0] < 1.5 and mass[1] > 3


@pytest.mark.parametrize("prior", ["smooth", "polytrope", "mixed"])
def test_every_draw_is_stable_and_causal(prior):
    p, e, _ = et.draw_eos(prior, 1000).matter(np.geomspace(1e-3, GRID[-1], 400))
    slope = np.diff(p) / np.diff(e)
    assert slope.min() > 0 and slope.max() < 1 + 1e-9


def test_each_gamma_is_drawn_up_to_the_causal_limit():
    count, edges = 500, 0.16 * np.array([1.0, *SEGMENT_TOPS])
    p, e, _ = et.draw_eos("polytrope", count).matter(edges)
    ratio = edges[1:] / edges[:-1]
    fraction = draw_parameters(et.get_prior("polytrope"), 0, 0, count)["gamma_fraction"]
    limit = 1 + (np.log(p[:, 1:] / p[:, :-1]) / np.log(ratio) - 1) / fraction
    top_p = p[:, :-1] * ratio**limit
    top_e = (e[:, :-1] - p[:, :-1] / (limit - 1)) * ratio + top_p / (limit - 1)
    fastest = limit * np.maximum(top_p / (top_e + top_p), (p / (e + p))[:, :-1])
    capped = limit < 5 - 1e-6
    assert 0.1 < capped.mean() < 0.9
    np.testing.assert_allclose(fastest[capped], 1, rtol=1e-6)
    np.testing.assert_allclose(limit[~capped], 5, rtol=1e-6)


def test_saturation_pressure_is_log_uniform():
    fraction = np.log(et.draw_eos("smooth", 4000).pressure(0.16) / 1.5) / np.log(8 / 1.5)
    np.testing.assert_allclose(np.sort(fraction), np.linspace(0, 1, 4000), atol=0.03)


@pytest.mark.parametrize("name", ["smooth", "polytrope", "mixed", "paper"])
def test_a_latent_gives_the_distribution_of_the_seeded_draws(name):
    prior = et.get_prior(name)
    built = prior.build_eos(np.random.default_rng(0).standard_normal((3000, prior.dimension)))
    pressures = (eos.pressure([0.13, 0.3, 0.8]).T for eos in (built, et.draw_eos(name, 3000)))
    assert min(ks_2samp(*pair).pvalue for pair in zip(*pressures, strict=True)) > 0.005


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("smooth", 212.66647020256195),
        ("polytrope", 163.14842485719487),
        ("mixed", 228.2232562148725),
        ("paper", 245.8424675166825),
    ],
)
def test_the_random_streams_are_those_of_release_0_2(name, expected):
    assert et.draw_eos(name, 1500, seed=4)[1400].pressure(0.6) == pytest.approx(expected, rel=1e-10)


def test_a_draw_depends_on_its_seed_and_number_alone():
    whole = draw_parameters(et.get_prior("mixed"), 1, 0, 3000)
    for name, part in draw_parameters(et.get_prior("mixed"), 1, 1000, 2100).items():
        np.testing.assert_array_equal(part, whole[name][1000:2100])
    other = draw_parameters(et.get_prior("mixed"), 2, 0, 3000)
    assert not np.isin(other["saturation_pressure"], whole["saturation_pressure"]).any()
