import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import genpareto, kstest, multivariate_normal, norm

from eos_tov.sampling.coverage import estimate_missed_fraction
from eos_tov.sampling.diagnostics import compute_lineage_ess, compute_r_hat, estimate_pareto_k
from eos_tov.sampling.fitting import fit_gaussian, fit_mixture
from eos_tov.sampling.mixture import build_prior_mixture
from eos_tov.sampling.pool import DrawPool, draw_batch
from eos_tov.sampling.sampler import sample_posterior
from eos_tov.sampling.smc import sample_smc
from eos_tov.sampling.target import Evaluation, Target, compute_log_prior


def build_target(log_likelihood, dimension):
    return Target(
        lambda x: Evaluation(log_likelihood(x), x[:, :3], np.ones(len(x), bool)), dimension
    )


def sample(log_likelihood, dimension, seed, *, count=2400, max_steps=500, smc=False, **options):
    target, rng = build_target(log_likelihood, dimension), np.random.default_rng(seed)
    if smc:
        return sample_smc(
            target, build_prior_mixture(dimension), count, max_steps, rng, lambda *_: None
        )
    return sample_posterior(target, count, rng, max_steps=max_steps, **options)


def compute_bimodal_likelihood(latent):
    x = latent[:, 0]
    return np.logaddexp(norm.logpdf(x, -1, 0.03), norm.logpdf(x, 1.5, 0.01) + np.log(0.5))


def test_the_evidence_of_a_unit_gaussian_on_a_wide_interval():
    runs = [sample(lambda x: norm.logpdf(20 * ndtr(x[:, 0]) - 10), 1, seed) for seed in range(8)]
    pulls = [(x.log_evidence + np.log(20)) / x.log_evidence_error for _, x in runs]
    assert all(0 < x.log_evidence_error < 0.1 and x.converged for _, x in runs)
    assert 0.3 < np.std(pulls) < 2.2 and abs(np.mean(pulls)) < 1.3


@pytest.mark.parametrize("smc", [False, True])
def test_a_linear_problem_in_many_dimensions_has_its_exact_posterior(smc):
    rng = np.random.default_rng(0)
    design, data = rng.normal(size=(5, 32)) * [[30], [10], [3], [1], [0.3]], rng.normal(size=5)
    particles, run = sample(lambda x: norm.logpdf(x @ design.T - data).sum(axis=1), 32, 1, smc=smc)
    precision = np.eye(32) + design.T @ design
    mean = np.linalg.solve(precision, design.T @ data)
    white = (particles.latent - mean) @ np.linalg.cholesky(precision)
    assert min(kstest(column, "norm").pvalue for column in white.T) > 1e-4
    evidence = multivariate_normal(cov=np.eye(5) + design @ design.T).logpdf(data)
    assert abs(run.log_evidence - evidence) < 3 * run.log_evidence_error
    assert run.converged and 2000 <= run.effective_sample_size <= 2400
    assert run.algorithm == ("smc" if smc else "importance")


@pytest.mark.parametrize("smc", [False, True])
def test_the_stated_errors_predict_the_scatter_on_two_modes(smc):
    runs = [sample(compute_bimodal_likelihood, 4, seed, count=1000, smc=smc) for seed in range(30)]
    modes = norm.pdf(-1, 0, np.hypot(1, 0.03)), 0.5 * norm.pdf(1.5, 0, np.hypot(1, 0.01))
    fraction = modes[1] / sum(modes)
    evidence_pulls = [(x.log_evidence - np.log(sum(modes))) / x.log_evidence_error for _, x in runs]
    fraction_pulls = [
        (np.mean(particles.latent[:, 0] > 0) - fraction)
        / np.sqrt(fraction * (1 - fraction) / run.effective_sample_size)
        for particles, run in runs
    ]
    for pulls in evidence_pulls, fraction_pulls:
        assert 1 / 1.5 < np.sqrt(np.mean(np.square(pulls))) < 1.5


def test_a_mode_that_the_ensemble_missed_is_found():
    ensemble = np.random.default_rng(0).normal([1.5, 0, 0, 0], [0.01, 1, 1, 1], (300, 4))
    particles, run = sample(compute_bimodal_likelihood, 4, 0, ensemble=ensemble)
    assert run.converged and np.mean(particles.latent[:, 0] < 0) == pytest.approx(0.789, abs=0.03)


@pytest.mark.parametrize(("axes", "width"), [(1, 0.01), (2, 0.05), (3, 0.1)])
def test_a_narrow_mode_beside_a_broad_one_keeps_its_weight(axes, width):
    def compute_log_likelihood(x):
        modes = norm.logpdf(x[:, :axes], -1, width), norm.logpdf(x[:, :axes], 1, 0.3)
        return np.logaddexp(*np.sum(modes, axis=2))

    evidence = sum(norm.pdf(1, 0, np.hypot(1, x)) ** axes for x in (width, 0.3))
    for seed in range(3):
        particles, run = sample(compute_log_likelihood, 10, seed)
        assert run.converged and run.log_evidence == pytest.approx(np.log(evidence), abs=0.05)
        assert np.mean(particles.latent[:, 0] < -0.3) == pytest.approx(0.5, abs=0.05)


def test_samples_that_miss_a_mode_are_told_by_the_earlier_draws():
    target, rng = build_target(compute_bimodal_likelihood, 4), np.random.default_rng(0)
    pool = DrawPool()
    pool.add(draw_batch(target, build_prior_mixture(4), 4000, 1, rng))
    one_mode = sample(lambda x: norm.logpdf(x[:, 0], -1, 0.03), 4, 0)
    for draws, expected in (one_mode, 0.21), (sample(compute_bimodal_likelihood, 4, 0), 0):
        fitted = fit_mixture(draws.particles, np.ones(2400))
        assert estimate_missed_fraction(pool.get_weighted_draws(), draws, fitted) == pytest.approx(
            expected, abs=0.08
        )


def test_a_thin_curved_sheet_has_its_exact_evidence():
    def compute_log_likelihood(x):
        return norm.logpdf(x[:, 0], 0.3 * np.sin(2 * x[:, 1]) + 0.1 * x[:, 2] ** 2, 0.01)

    v = np.random.default_rng(0).standard_normal((2, 400_000))
    expected = np.log(norm.pdf(0.3 * np.sin(2 * v[0]) + 0.1 * v[1] ** 2).mean())
    _, run = sample(compute_log_likelihood, 4, 0, count=400, max_steps=3000)
    assert run.converged and abs(run.log_evidence - expected) < 3 * run.log_evidence_error


def test_a_sheared_gaussian_inverts_and_is_normalized():
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((4000, 5))
    latent[:, 0] = 0.1 * latent[:, 1] * latent[:, 2] + 0.01 * latent[:, 0]
    gaussian = fit_gaussian(latent, np.ones(4000), 4000)
    assert gaussian.shear and gaussian.widths[0] == pytest.approx(0.01, rel=0.15)
    np.testing.assert_allclose(gaussian.unwhiten(gaussian.whiten(latent)), latent, atol=1e-12)
    draws = rng.standard_normal((400_000, 5))
    ratio = np.exp(gaussian.compute_log_density(draws) - compute_log_prior(draws))
    assert ratio.mean() == pytest.approx(1, rel=0.05)


def test_chains_that_cannot_mix_are_not_converged_and_have_a_low_ess():
    def compute_log_likelihood(x):
        return -0.5 * (np.sin(6 * x).sum(axis=1) / 1e-4) ** 2

    _, run = sample(compute_log_likelihood, 6, 0, count=400, max_steps=50)
    assert not run.converged and "MCMC did not converge" in run.failure
    assert run.effective_sample_size < 100


def test_the_ess_and_r_hat_see_copies_of_few_draws():
    values, lineage = np.random.default_rng(0).random((50, 1)), np.repeat(np.arange(50), 20)
    assert compute_lineage_ess(values[lineage], lineage) == pytest.approx(49, rel=0.01)
    assert compute_r_hat(values[lineage], lineage) > 1.03


@pytest.mark.parametrize("shape", [0.2, 0.9])
def test_pareto_k_is_the_shape_of_the_tail(shape):
    weights = genpareto(shape).rvs(100_000, random_state=0)
    assert estimate_pareto_k(np.log(weights)) == pytest.approx(shape, abs=0.12)


def test_seeds():
    first, again, other = (
        sample(lambda x: -(x[:, 0] ** 2), 1, seed, count=80).particles.latent for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).all()
