import numpy as np
import pytest

import eos_tov as et


def test_hybrid_stars_match_lalsimulation(p2):
    """P2 up to rho = 8e-4, where eps doubles and cs = c. The values are from lalsuite 8.0.2."""
    eos = et.build_hybrid_eos(p2.eos, 8e-4 * p2.density_unit, 1.0, 1.0)
    grid = np.geomspace(0.1, eos.max_density, 200_000)
    pressure = np.array([6.3e-5, 1e-4, 3e-4, 1e-3, 3e-3]) * p2.pressure_unit
    stars = et.solve_stars(eos, np.interp(pressure, eos.pressure(grid), grid), rtol=1e-8)
    np.testing.assert_allclose(stars.mass, [1.13528, 1.07740, 1.19542, 1.84966, 2.10628], rtol=1e-4)
    np.testing.assert_allclose(
        stars.radius, [15.4115, 14.9929, 12.0806, 10.6742, 9.8268], rtol=1e-4
    )
    love = 1.5 * stars.tidal_deformability * (1.476625 * stars.mass / stars.radius) ** 5
    np.testing.assert_allclose(love, [0.107909, 0.099288, 0.051624, 0.026109, 0.012379], rtol=1e-3)


def test_a_hybrid_is_hadronic_below_the_jump_and_linear_above(sly):
    density, jump, cs2 = np.array([0.1, 0.3, 0.7]), np.array([0.0, 0.4, 2.0]), 0.6
    eos, below = et.build_hybrid_eos(sly, density, jump, cs2), np.geomspace(1e-6, 0.1, 20)
    np.testing.assert_allclose(eos.pressure(below), [sly.pressure(below)] * 3, rtol=1e-12)
    (p_t, e_t, _), (p, e, _) = sly.matter(density), eos.matter(1.9)
    np.testing.assert_allclose(e, e_t * (1 + jump) + (p - p_t) / cs2, rtol=1e-12)


@pytest.mark.parametrize(("factor", "is_stable"), [(0.9, True), (1.1, False)])
def test_the_first_hybrid_stars_obey_seidovs_condition(sly, factor, is_stable):
    pressure, energy, _ = sly.matter(0.4)
    jump = factor * (0.5 + 1.5 * pressure / energy)
    top = 0.4 * (1 + jump * energy / (energy + pressure))
    stars = et.solve_stars(et.build_hybrid_eos(sly, 0.4, jump), [0.4, top * 1.00002], rtol=1e-10)
    assert (stars.mass[1] > stars.mass[0]) == is_stable


def test_the_bag_model_matches_a_direct_integration():
    """B = 60 MeV/fm^3. Masses and radii scale as 1/sqrt(B), whatever the energy per baryon."""
    family = et.solve_family(et.build_quark_eos([60, 240], energy_per_baryon=[840, 930]))
    np.testing.assert_allclose(family.max_mass, [1.96368, 1.96368 / 2], rtol=5e-6)
    stars = family.at_mass([1.4, 0.7])
    np.testing.assert_allclose(stars.radius, [10.76390, 10.76390 / 2], rtol=1e-6)
    np.testing.assert_allclose(stars.tidal_deformability, 415.31, rtol=2e-5)


def test_the_softest_quark_matter_ends_past_its_heaviest_star():
    assert not et.solve_family(et.build_quark_eos(500, 0.1, 500)).max_mass_is_lower_bound
