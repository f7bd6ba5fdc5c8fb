"""The network method on rows and constraints that its descent has only in part."""

import numpy as np
import pytest

import eos_tov as et

build_row = et.Observation.from_errors


def test_network_agrees_with_posterior(messengers):
    data = et.Observations(
        [
            build_row(
                "A", mass=1.4, mass_err=0.1, tidal_deformability=300, tidal_deformability_err=90
            ),
            build_row("B", mass=1.34, mass_err=1e-3, moment_of_inertia=68, moment_of_inertia_err=7),
            build_row("C", mass=2.0, mass_err=0.05),
            build_row("D", mass=2.2, mass_err=0, kind="max_mass_upper_bound"),
        ]
    )
    options = {**messengers[1], "chiral_eft_hard": True, "pqcd_density": 8, "members": 300}
    network = et.fit(data, steps=100, **options)
    posterior = et.fit(data, method="posterior", **options)
    assert network.settings.method == "network" and network.members.max_mass.max() < 2.201
    error = np.hypot(*(x.sampling["log_evidence_error"] for x in (network, posterior)))
    expected = posterior.sampling["log_evidence"]
    assert network.sampling["log_evidence"] == pytest.approx(expected, abs=3.5 * error)
