"""The prior and the likelihood of eos-tov inside emcee, which is installed apart.

Usage: python examples/with_emcee.py
"""

from pathlib import Path

import emcee
import numpy as np

import eos_tov as et
from eos_tov.priors.base import BuiltinPrior


def sample_with_emcee(
    prior: BuiltinPrior,
    data: et.Observations,
    *,
    walkers: int = 64,
    steps: int = 2000,
    seed: int = 0,
) -> emcee.EnsembleSampler:
    """The walkers move in the prior's latent, where the prior is a unit Gaussian."""

    def compute_log_posterior(latent: np.ndarray) -> np.ndarray:
        # One batch for all walkers. An EoS that fails the prior's cuts has minus infinity.
        return et.log_likelihood(prior.build_eos(latent), data) - 0.5 * np.sum(latent**2, axis=1)

    draws = np.random.default_rng(seed).standard_normal((30 * walkers, prior.dimension))
    start = draws[np.argsort(compute_log_posterior(draws))[-walkers:]]
    sampler = emcee.EnsembleSampler(
        walkers, prior.dimension, compute_log_posterior, moves=emcee.moves.DEMove(), vectorize=True
    )
    sampler.random_state = np.random.RandomState(seed).get_state()
    sampler.run_mcmc(start, steps)
    return sampler


if __name__ == "__main__":
    prior, data = (
        et.get_prior("polytrope"),
        et.load_observations(Path(__file__).with_name("obs.csv")),
    )
    sampler = sample_with_emcee(prior, data)
    autocorrelation = int(sampler.get_autocorr_time(quiet=True).max())
    latent = sampler.get_chain(discard=5 * autocorrelation, thin=autocorrelation, flat=True)
    radius = et.solve_sequences(prior.build_eos(latent)).interpolate("radius", 1.4)
    print("R1.4 (km): median and 95% interval", np.quantile(radius, [0.5, 0.025, 0.975]).round(2))
