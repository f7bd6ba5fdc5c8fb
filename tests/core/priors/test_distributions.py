"""Each prior against a slow, obvious sampler of its definition."""

import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import ks_2samp, kstest

import eos_tov as et
from eos_tov.eos.spectral import MAX_LOG_PRESSURE
from eos_tov.priors.draws import draw_parameters
from eos_tov.priors.smooth import GRID, LOGIT_MEAN

NAMES = ["spectral", "metamodel", "phase-transition", "quark", "neural"]
MIN_P_VALUE = 1e-3


def draw_latent(prior, count):
    return np.random.default_rng(0).standard_normal((count, prior.dimension))


def assert_same_marginals(actual, expected):
    assert ks_2samp(actual, expected, axis=0).pvalue.min() > MIN_P_VALUE


@pytest.mark.parametrize("name", NAMES)
def test_seeded_draws_are_the_valid_members_of_the_latent(name):
    prior, drawn = et.get_prior(name), et.draw_eos(name, 2000)
    built = prior.build_eos(draw_latent(prior, 2000))
    assert drawn.is_valid.all() and built.is_valid.mean() > 0.65
    assert_same_marginals(*(x[x.is_valid].pressure([0.3, 0.8]) for x in (built, drawn)))
    np.testing.assert_array_equal(et.draw_eos(name, 5).segments, drawn.segments[:5])


@pytest.mark.parametrize("name", NAMES)
def test_draws_are_stable_and_causal_up_to_the_heaviest_star(name):
    sequences = et.solve_sequences(et.draw_eos(name, 400), causal=False)
    sequences_eos = sequences.eos[sequences.max_mass > 0.5]
    top = sequences.max_mass_density[sequences.max_mass > 0.5]
    p, e, cs2 = sequences_eos.matter(np.geomspace(1e-3, top, 200, axis=1))
    assert (np.diff(p) >= -1e-9).all() and (np.diff(e) > 0).all()
    assert cs2.min() >= 0 and cs2.max() < 1.003


@pytest.mark.parametrize("ranges", [{}, {"g1": (0.1, 0.2), "g3": (0.0, 0.0)}])
def test_spectral_is_uniform_in_the_box_within_the_bounds_on_gamma(ranges):
    box = {"g0": (0.2, 1.51), "g1": (-1.5, 1.5), "g2": (-0.33, 0.33), "g3": (-0.018, 0.018)}
    low, high = np.transpose(list((box | ranges).values()))  # no cubic outside `box` is in bounds
    g = np.random.default_rng(1).uniform(low, high, (100_000 if ranges else 1_000_000, 4))
    for x in np.linspace(MAX_LOG_PRESSURE, 0, 200):
        g = g[abs(np.polyval(g.T[::-1], x) - np.log(0.6 * 4.5) / 2) <= np.log(4.5 / 0.6) / 2]
    eos = et.build_spectral_eos(*g.T)
    is_acausal = et.solve_sequences(eos, causal=False).max_mass_density > eos.causal_limit
    actual = draw_parameters(et.get_prior("spectral", **ranges), 0, 0, 2000)
    assert len(g) > 1000
    assert_same_marginals(np.transpose(list(actual.values())).round(12), g[~is_acausal])


def test_spectral_cuts_test_the_heaviest_star():
    prior = et.get_prior("spectral", max_sound_speed=1.1, min_max_mass=1.97)
    latent = draw_latent(prior, 3000)
    built, uncut = (
        prior.build_eos(latent),
        et.build_spectral_eos(**prior.compute_parameters(latent)),
    )
    sequences = et.solve_sequences(uncut, causal=False, rtol=1e-5)
    density = np.geomspace(0.1, np.fmax(sequences.max_mass_density, 0.1), 300, axis=1)
    speed = np.sqrt(uncut.matter(density).sound_speed_squared.max(axis=1))
    is_in_bounds = prior._is_within_bounds(
        np.transpose([*prior.compute_parameters(latent).values()])
    )
    expected = is_in_bounds & (sequences.max_mass >= 1.97) & (speed <= 1.1)
    is_clear = ~(abs(speed - 1.1) < 2e-3) & ~(abs(sequences.max_mass - 1.97) < 1e-3)
    np.testing.assert_array_equal(built.is_valid[is_clear], expected[is_clear])
    # The likelihood counts the stars in which sound exceeds c.
    rows = built.is_valid & (speed > 1.02)
    assert rows.sum() > 10
    np.testing.assert_allclose(
        et.solve_sequences(built[rows]).max_mass, sequences.max_mass[rows], rtol=2e-4
    )


def test_metamodel_nodes_are_sorted_uniform_numbers():
    prior = et.get_prior("metamodel", break_density=0.2, l_sym=(40, 70))
    parameters = prior.compute_parameters(draw_latent(prior, 3000))
    expected = np.sort(np.random.default_rng(1).uniform(0.2, 4, (3000, 8)))
    assert_same_marginals(parameters["node_density"], expected)
    assert_same_marginals(np.diff(parameters["node_density"]), np.diff(expected))
    assert kstest(parameters["l_sym"], "uniform", (40, 30)).pvalue > MIN_P_VALUE
    assert prior.dimension == 25 and (parameters["e_sat"] == -16).all()


def test_neural_is_a_network_of_independent_gaussian_weights():
    rng, prior = np.random.default_rng(1), et.get_prior("neural")
    x = np.log(np.sqrt(GRID[1:] * GRID[:-1]) / 0.16)[:, None] / np.log(12) * 2 - 1
    for inputs, outputs, weight, bias in [(1, 5, 3, 3), (5, 5, 1.5, 0.5), (5, 1, 1.5, 0.75)]:
        x = x @ rng.normal(0, weight / np.sqrt(inputs), (4000, inputs, outputs))
        x += rng.normal(0, bias, (4000, 1, outputs))
        x = np.tanh(x) if outputs > 1 else x[..., 0]
    actual = prior.compute_parameters(draw_latent(prior, 4000))
    cs2 = actual["sound_speed_squared"]
    assert_same_marginals(cs2[:, ::6], expit(LOGIT_MEAN + x)[:, ::6])
    assert_same_marginals(np.diff(logit(cs2) - LOGIT_MEAN)[:, ::6], np.diff(x)[:, ::6])
    assert abs(np.corrcoef(actual["weights"].T) - np.eye(46)).max() < 0.07


@pytest.mark.parametrize("name", NAMES)
def test_the_public_builder_reproduces_a_draw_from_its_parameters(name):
    prior = et.get_prior(name)
    parameters = draw_parameters(prior, 0, 0, 50)
    if name == "neural":
        eos = et.build_neural_eos(parameters["weights"], parameters["saturation_pressure"])
    elif name == "phase-transition":
        cs2, pressure = parameters.pop("sound_speed_squared"), parameters.pop("saturation_pressure")
        hadronic = et.sound_speed_eos(GRID[: cs2.shape[1] + 1], cs2, pressure=pressure)
        eos = et.build_hybrid_eos(hadronic, **parameters)
    else:
        eos = getattr(et, f"build_{name}_eos")(**parameters)
    np.testing.assert_allclose(eos.matter(GRID), et.draw_eos(name, 50).matter(GRID), rtol=1e-9)


def test_phase_transition_indicators_match_the_stable_branches():
    prior = et.get_prior("phase-transition")
    eos, parameters = et.draw_eos(prior, 300), draw_parameters(prior, 0, 0, 300)
    actual = prior.compute_indicators(et.solve_sequences(eos, rtol=1e-6))
    density, jump = parameters["transition_density"], parameters["energy_jump"]
    pressure, energy, _ = eos.matter(density, paired=True)
    obeys_seidov = jump < 0.5 + 1.5 * pressure / energy
    owner, lightest, heaviest, _ = et.solve_family(eos, rtol=1e-8).branches
    height = eos[owner].pressure(heaviest.central_density, paired=True) / pressure[owner]
    is_hybrid = (height > np.where(obeys_seidov[owner], 0.999, 1.001)) & (heaviest.mass > 0.5)
    overlaps = (np.diff(owner) == 0) & (
        np.maximum(lightest.mass[1:], 0.5) < np.minimum(heaviest.mass[1:], heaviest.mass[:-1])
    )
    expected = {"has_hybrid_stars": owner[is_hybrid], "has_twin_stars": owner[1:][overlaps]}
    for name, indices in expected.items():
        assert 0.2 < actual[name].mean() < 0.8
        # A branch or a dip within the tolerance may count for only one of the two.
        assert np.sum(actual[name] != np.isin(np.arange(300), indices)) <= 2
