"""Flattened coordinates, on a thin sheet whose evidence is known and on precise stars."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

import eos_tov as et
from eos_tov.sampling.laplace import Linearization, fit_laplace_map
from eos_tov.sampling.sampler import sample_posterior
from eos_tov.sampling.target import Evaluation, Target

DIMENSION, WIDTH = 8, 1e-3


def compute_height(latent):
    """The sheet is z0 = height(z1, z2, z3), which no quadratic can follow."""
    return 0.5 * np.sin(latent[:, 1]) + 0.3 * np.tanh(latent[:, 2] * latent[:, 3]) + 0.4


class SheetOffset:
    dimension, state, relative_cost = DIMENSION, np.empty(0), 1

    def linearize(self, latent, state):
        def evaluate(x):
            return x[:, 0] - compute_height(x)

        steps = [evaluate(latent + 1e-6 * axis) - evaluate(latent) for axis in np.eye(DIMENSION)]
        return Linearization(evaluate(latent)[:, None], 1e6 * np.transpose(steps)[:, None], state)


def evaluate_sheet(latent):
    log_likelihood = norm.logpdf(latent[:, 0], compute_height(latent), WIDTH)
    return Evaluation(log_likelihood, latent[:, :2], np.ones(len(latent), bool))


def draw_sheet(count):
    """With the ln weight of each point."""
    rng = np.random.default_rng(1)
    latent = rng.standard_normal((count, DIMENSION))
    latent[:, 0] = rng.normal(compute_height(latent), WIDTH)
    return latent, norm.logpdf(latent[:, 0])


def test_the_map_has_the_inverse_and_the_determinant_that_it_states():
    latent, log_weights = draw_sheet(300)
    mapping = fit_laplace_map(SheetOffset(), latent, np.exp(log_weights))
    coordinates, log_determinant = mapping.invert(latent[:5])
    np.testing.assert_allclose(mapping.apply(coordinates)[0], latent[:5], atol=1e-9)
    columns = [mapping.apply(coordinates + 1e-3 * x)[0] - latent[:5] for x in np.eye(DIMENSION)]
    measured = np.linalg.slogdet(1e3 * np.stack(columns, axis=-1))[1]
    np.testing.assert_allclose(measured, log_determinant, atol=1e-3)


def test_a_thin_sheet_gives_its_evidence_and_moments_by_importance_sampling():
    rng, target = np.random.default_rng(0), Target(evaluate_sheet, DIMENSION)
    particles, diagnostics = sample_posterior(
        target, 2000, rng, max_steps=500, build_features=lambda _: SheetOffset()
    )
    assert diagnostics.converged and diagnostics.algorithm == "importance"
    latent, log_weights = draw_sheet(400_000)
    expected = logsumexp(log_weights) - np.log(len(latent))
    assert diagnostics.log_evidence == pytest.approx(
        expected, abs=4 * diagnostics.log_evidence_error
    )
    for power in (1, 2):
        expected = np.average(latent**power, axis=0, weights=np.exp(log_weights))
        np.testing.assert_allclose(np.mean(particles.latent**power, axis=0), expected, atol=0.11)
    np.testing.assert_allclose(
        particles.log_likelihood, evaluate_sheet(particles.latent)[0], atol=1e-6
    )


def test_thirty_stars_with_errors_of_three_per_mille(sly):
    summary = et.fit(et.mock(sly, stars=30, noise=0.003), method="posterior", members=200).summary()
    assert summary["sampling"]["likelihood_evaluations"] < 40_000
    truth = et.solve_sequences(sly)
    radius, max_mass = summary["radius_1p4_km"], summary["max_mass_msun"]
    assert radius["median"] == pytest.approx(truth.interpolate("radius", 1.4)[0], abs=0.05)
    assert radius["upper"] - radius["lower"] < 0.1
    assert max_mass["median"] == pytest.approx(truth.max_mass[0], abs=0.05)
