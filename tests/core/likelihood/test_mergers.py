"""Mergers and populations against direct quadrature over a fine curve."""

import numpy as np
import pytest
from scipy.integrate import trapezoid
from scipy.stats import kstest, norm

import eos_tov as et
from eos_tov.likelihood.mass_priors import MassPrior, has_overlapping_masses
from eos_tov.likelihood.population import FLAT_MERGER_POPULATION
from eos_tov.likelihood.registry import build_source_terms
from eos_tov.likelihood.star_draws import draw_star_positions
from eos_tov.observations.mergers import Merger

Q = np.linspace(0.2, 1, 80_001)
TWINS = {"density": [0.16, 0.3, 0.55, 2], "sound_speed_squared": [0.15, 0, 1], "pressure": 3}


class Curve:
    def __init__(self, eos):
        stars = et.solve_family(eos, rtol=1e-8).solve_branch_stars(20_000)
        self.eos, self.branches = eos, list(zip(*stars[1:4], strict=True))

    def list_stars(self, mass):
        """The radius, Lambda and share of the prior of each branch's star."""
        exists = [(max(m[0], 0.5) <= mass) & (mass <= m[-1]) for m, _, _ in self.branches]
        for (m, radius, tidal), mask in zip(self.branches, exists, strict=True):
            share = mask / np.maximum(sum(exists), 1)
            yield np.interp(mass, m, radius), np.exp(np.interp(mass, m, np.log(tidal))), share

    def evaluate_merger(self, chirp_mass, density, q=Q):
        """2 x density(q, Lambda-tilde, m1, m2), summed over the pairs of twins."""
        m1 = chirp_mass * (1 + q) ** 0.2 / q**0.6
        m2, total = q * m1, 0
        for _, lambda1, share1 in self.list_stars(m1):
            for _, lambda2, share2 in self.list_stars(m2):
                tilde = (m1 + 12 * m2) * m1**4 * lambda1 + (m2 + 12 * m1) * m2**4 * lambda2
                total += 2 * share1 * share2 * density(q, 16 / 13 * tilde / (m1 + m2) ** 5, m1, m2)
        return total

    def get_lambda_tilde(self, chirp_mass, q):
        return self.evaluate_merger(chirp_mass, lambda *x: x[1] / 2, np.array([q]))[0]


@pytest.fixture(scope="module")
def curve():
    return Curve(et.load_eos("SLy-pp"))


def evaluate_error_bar(x, value, minus, plus):
    return norm.pdf(x, value, np.where(x < value, minus, plus))


def build_density(merger, prior=lambda m1, m2: 1):
    def density(q, tilde, m1, m2):
        ratio = sum(
            evaluate_error_bar(x, merger.mass_ratio, *merger.mass_ratio_errors) for x in (q, 2 - q)
        )
        return ratio * evaluate_error_bar(tilde, *merger[4:7]) * prior(m1, m2)

    return density


def build_merger(chirp_mass, q, q_error, tilde, tilde_error, **options):
    return Merger.from_errors(
        "A",
        chirp_mass=chirp_mass,
        mass_ratio=q,
        mass_ratio_err=q_error,
        lambda_tilde=tilde,
        lambda_tilde_err=tilde_error,
        **options,
    )


def compute_log_likelihood(eos, merger):
    return et.log_likelihood(eos, et.Observations((), mergers=[merger]))


@pytest.mark.parametrize("has_twins", [False, True])
def test_error_bars_from_faint_to_loud(curve, has_twins):
    curve = Curve(et.sound_speed_eos(**TWINS)) if has_twins else curve
    rng, top = np.random.default_rng(0), max(m[-1] for m, _, _ in curve.branches)
    for index in range(40):
        m2, m1 = np.sort(rng.uniform(0.5 * top, top, 2))
        m1 = m1 if index % 4 else top - 1e-3
        chirp_mass, q_error = (m1 * m2) ** 0.6 / (m1 + m2) ** 0.2, 10 ** rng.uniform(-2.7, -0.8)
        tilde = curve.get_lambda_tilde(chirp_mass, m2 / m1)
        error, skew = tilde * 10 ** rng.uniform(-2.5, 0), 1.6 if index % 3 == 0 else 1
        q, tilde = rng.normal([m2 / m1, tilde], [q_error, error])
        merger = build_merger(
            chirp_mass, min(q, 1), (skew * q_error, q_error), tilde, (error, skew * error)
        )
        expected = np.log(trapezoid(curve.evaluate_merger(chirp_mass, build_density(merger)), Q))
        assert compute_log_likelihood(curve.eos, merger) == pytest.approx(
            expected, abs=0.03, rel=0.003
        ), merger


def test_an_uncertain_chirp_mass_of_a_loud_merger(curve):
    merger = build_merger(
        1.2, 0.85, 0.04, 1.05 * curve.get_lambda_tilde(1.2, 0.85), 3, chirp_mass_err=0.012
    )
    chirp_masses, q = np.linspace(1.15, 1.25, 301), Q[::80]
    integrals = [
        trapezoid(curve.evaluate_merger(x, build_density(merger), q), q) for x in chirp_masses
    ]
    expected = np.log(trapezoid(integrals * norm.pdf(chirp_masses, 1.2, 0.012), chirp_masses))
    assert compute_log_likelihood(curve.eos, merger) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("relative_error", [0.005, 0.03, 0.2])
def test_samples_on_a_thin_ridge(curve, tmp_path, relative_error):
    """As a sampler gives them: Gaussians in q and Lambda-tilde, and a flat prior in each Lambda."""
    rng, center = np.random.default_rng(3), curve.get_lambda_tilde(1.2, 0.8)
    error = relative_error * center
    q, tilde = rng.normal([0.8, center + error], [0.05, error], (60_000, 2)).T
    a, b = (16 / 13 * x / (1 + q) ** 5 for x in (1 + 12 * q, (q + 12) * q**4))
    fraction, weight = rng.random(len(q)), tilde / (a * b)
    table = np.c_[0 * q + 1.2, q, fraction * tilde / a, (1 - fraction) * tilde / b, weight]
    np.save(tmp_path / "gw.npy", table[(q < 1) & (tilde > 0)])
    (tmp_path / "o.csv").write_text(
        "file,kind,columns\ngw.npy,gw,chirp_mass q lambda1 lambda2 weight\n"
    )
    data = et.load_observations(tmp_path / "o.csv")
    density = build_density(build_merger(1.2, 0.8, 0.05, center + error, error))
    expected = np.log(trapezoid(curve.evaluate_merger(1.2, density), Q) / weight.mean())
    assert et.log_likelihood(curve.eos, data) == pytest.approx(expected, abs=0.06)
    stiffer = [et.log_likelihood(et.load_eos(x), data) for x in ("MPA1-pp", "MS1-pp")]
    assert expected > stiffer[0] > stiffer[1] > -np.inf


def apply_population(eos, latent, count=1):
    prior = MassPrior("population", has_stars=True, has_mergers=True)
    parameters = prior.compute_parameters(np.tile(latent, (count, 1)))
    sequences = et.solve_sequences(eos[np.zeros(count, int)])
    return prior.apply(sequences, parameters), sequences, [x[0] for x in parameters.values()]


def build_pair_prior(parameters, max_mass):
    low, top, mean, width, index = parameters[6:]
    top *= max_mass

    def evaluate(m1, m2):
        inside = (np.minimum(m1, m2) >= max(low, 0.5)) & (np.maximum(m1, m2) <= top)
        return (
            inside
            * norm.pdf(m1, mean, width)
            * norm.pdf(m2, mean, width)
            * np.minimum(m2 / m1, m1 / m2) ** index
        )

    mass = np.linspace(max(low, 0.5), top, 600)
    total = trapezoid(trapezoid(evaluate(mass[:, None], mass), mass), mass)
    return lambda m1, m2: evaluate(m1, m2) / total


def build_star_prior(parameters, mass):
    low, top, mean, width, fraction, index = parameters[:6]
    inside = (mass >= low) & (mass <= top * mass[-1])
    peak, power = (
        inside * x / trapezoid(inside * x, mass)
        for x in (norm.pdf(mass, mean, width), mass**-index)
    )
    return fraction * peak + (1 - fraction) * power


@pytest.mark.parametrize("seed", range(6))
def test_a_population_weights_stars_and_mergers(curve, seed):
    max_mass, latent = curve.branches[0][0][-1], np.random.default_rng(seed).normal(size=11)
    latent[6], latent[[1, 7]] = min(latent[6], 0.5), np.maximum(latent[[1, 7]], -0.3)
    weights, sequences, parameters = apply_population(curve.eos, latent)
    merger = build_merger(1.25, 0.8, 0.1, curve.get_lambda_tilde(1.25, 0.8), 10)
    star = et.Observation("B", 1.5, 0.2, 0.2, 11.5, 0.5, 0.5)
    star_term, merger_term = build_source_terms(et.Observations([star], mergers=[merger]))

    density = build_density(merger, build_pair_prior(parameters, max_mass))
    expected = np.log(trapezoid(curve.evaluate_merger(1.25, density), Q))
    actual = merger_term.compute_log_likelihood(sequences, weights.merger_populations)
    assert actual[0] == pytest.approx(expected, abs=0.02)

    mass = np.linspace(0.5, max_mass, 20_000)
    ((radius, _, _),) = curve.list_stars(mass)
    density = (
        norm.pdf(mass, 1.5, 0.2) * norm.pdf(radius, 11.5, 0.5) * build_star_prior(parameters, mass)
    )
    actual = star_term.compute_log_likelihood(weights.stars)
    assert actual[0] == pytest.approx(np.log(trapezoid(density, mass)), abs=0.01)


def assert_distributed(draws, x, density):
    cumulative = np.cumsum(density) / np.sum(density)
    assert kstest(draws, lambda value: np.interp(value, x, cumulative)).pvalue > 0.002


@pytest.mark.parametrize("errors", [(0.2, 0.5), (0.3, 0.02), (1e-3, None)])
def test_a_star_is_drawn_from_its_posterior(curve, errors):
    weights, _, parameters = apply_population(curve.eos, np.full(11, 0.2), 1500)
    mass = np.linspace(0.5, curve.branches[0][0][-1], 100_000)
    ((radius, _, _),) = curve.list_stars(mass)
    density = norm.pdf(mass, 1.71, errors[0]) * build_star_prior(parameters, mass)
    row = et.Observation("A", 1.71, errors[0], errors[0])
    if errors[1]:
        row, density = (
            row._replace(radius=11.3, radius_err_minus=errors[1], radius_err_plus=errors[1]),
            density * norm.pdf(radius, 11.3, errors[1]),
        )
    (term,), error = (
        build_source_terms(et.Observations([row])),
        min(errors[0] / 1.71, (errors[1] or 1) / 11.3),
    )
    positions = draw_star_positions(term, weights.stars, error, np.random.default_rng(0))
    assert_distributed(weights.stars.evaluate("mass", positions), mass, density)


def test_a_merger_is_drawn_from_its_posterior(curve):
    merger = build_merger(1.4, 0.8, 0.15, curve.get_lambda_tilde(1.4, 0.7), 2)
    (term,) = build_source_terms(et.Observations((), mergers=[merger]))
    sequences = et.solve_sequences(curve.eos[np.zeros(1500, int)])
    positions = term.draw_positions(sequences, FLAT_MERGER_POPULATION, np.random.default_rng(0))
    m1, m2 = (sequences.evaluate("mass", x) for x in positions)
    np.testing.assert_allclose((m1 * m2) ** 0.6 / (m1 + m2) ** 0.2, 1.4, rtol=1e-9)
    assert_distributed(m2 / m1, Q, curve.evaluate_merger(1.4, build_density(merger)))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"stars": 11}, False),
        ({"stars": 50}, True),
        ({"stars": 50, "noise": 0.003}, False),
        ({"mergers": 10}, False),
        ({"mergers": 50}, True),
    ],
)
def test_only_many_uncertain_masses_overlap(curve, options, expected):
    assert has_overlapping_masses(et.mock(curve.eos, **options)) == expected


def test_a_loud_merger_with_a_far_mass_ratio_is_neither_refused_nor_a_misfit(curve):
    merger = build_merger(1.2, 0.55, 0.05, curve.get_lambda_tilde(1.2, 0.73), 0.1)
    data = et.Observations((), mergers=[merger])
    (term,) = build_source_terms(data)
    likelihood = curve.evaluate_merger(1.2, build_density(merger))
    expected = -2 * np.log(likelihood.max() * np.pi * 0.05 * 0.1)
    actual = term.match(et.solve_sequences(curve.eos)).chi_squared[0]
    assert actual == pytest.approx(expected, abs=0.5)
    assert np.isfinite(et.log_likelihood(curve.eos, data, min_mass=1.1))


def test_a_catalog_with_a_term_that_no_population_can_weight_is_refused(curve):
    class OwnStar:
        name, star_count = "own star", 1

        def compute_log_likelihood(self, sequences):
            return np.zeros(len(sequences))

    with pytest.raises(et.InputError, match="a population cannot"):
        et.fit(et.mock(curve.eos, stars=50), terms=[OwnStar()], method="posterior")
