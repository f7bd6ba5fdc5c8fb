import numpy as np
import pytest
from scipy.special import logsumexp

import eos_tov as et
from eos_tov.likelihood.registry import build_source_terms
from eos_tov.likelihood.total import Likelihood


def test_a_fixed_eos_averages_over_the_population():
    data = et.Observations(
        [
            et.Observation.from_errors("A", mass=1.35, mass_err=0.05, radius=12, radius_err=1),
            et.Observation.from_errors("B", mass=1.9, mass_err=0.05),
            et.Observation.from_errors("top", mass=2.3, mass_err=0, kind="max_mass_upper_bound"),
        ]
    )
    comparison = et.compare(data, eos=["SLy", "DD2"], mass_prior="population", members=400)
    likelihood = Likelihood(build_source_terms(data), "population", 0.5, 1e-4)
    latent = np.random.default_rng(0).standard_normal((4000, likelihood.dimension))
    values = likelihood.evaluate(et.load_eos("SLy")[np.zeros(4000, int)], None, latent).sum(axis=1)
    model = comparison["SLy"]
    assert model.log_evidence == pytest.approx(logsumexp(values) - np.log(4000), abs=0.1)
    assert model.log_evidence_error > 0 > model.occam_penalty.value
    assert comparison["DD2"].status == "excluded"
