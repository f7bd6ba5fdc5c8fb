import numpy as np
import pytest

import eos_tov as et


def test_exact_mocks_lie_on_the_sequence(sly):
    rows = et.mock(sly, noise=0, even=True).rows
    np.testing.assert_allclose([row.mass for row in rows], np.linspace(1, 2.04841, 11), rtol=1e-5)
    assert rows[0].radius == pytest.approx(et.solve_family(sly).at_mass(1.0).radius)
    assert rows[0].radius_err_plus == pytest.approx(0.002 * rows[0].radius, rel=1e-5)


def test_mocks_scatter_as_they_state_and_follow_the_seed(sly):
    rows = et.mock(sly, stars=200, noise=0.05, seed=1).rows
    pulls = [(row.radius - row.radius_err_plus / 0.05) / row.radius_err_plus for row in rows]
    assert abs(np.mean(pulls)) < 0.2 and abs(np.std(pulls) - 1) < 0.15
    assert et.mock(sly, seed=1) == et.mock(sly, seed=1) != et.mock(sly, seed=2)


def test_clustered_masses_have_one_heavy_star():
    masses = np.array(
        [
            row.mass
            for row in et.mock(et.load_eos("DD2"), stars=200, noise=0, masses="clustered").rows
        ]
    )
    assert masses[-1] == pytest.approx(2.05)
    assert (masses[:-1].mean(), masses[:-1].std()) == pytest.approx((1.35, 0.09), abs=0.02)


def test_a_mock_has_no_acausal_star():
    eos = et.load_eos("WFF1-pp")
    heaviest = et.mock(eos, noise=0, even=True).rows[-1].mass
    assert heaviest == pytest.approx(et.solve_family(eos).causal_limit_star.mass, rel=1e-6)
