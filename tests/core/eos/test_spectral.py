import numpy as np
import pytest
from scipy.integrate import solve_ivp

import eos_tov as et
from eos_tov.eos.spectral import MAX_LOG_PRESSURE, compute_gamma_extrema

# Coefficients, R1.4, Lambda1.4 and Mmax, from lalsuite 8.0.2 at a tolerance of 1e-9.
LAL_STARS = [
    ((0.8651, 0.1548, -0.0151, -0.0002), 12.5796, 495.55, 2.43052),
    ((0.89421, 0.33878, -0.07894, 0.00393), 13.7669, 903.52, 2.43050),
    ((1, 0, 0, 0), 11.3784, 224.31, 1.87009),
    ((1.0215, 0.1653, -0.0235, -0.0004), 13.8802, 950.32, 2.63997),
]


@pytest.mark.parametrize(("coefficients", "radius", "tidal", "max_mass"), LAL_STARS)
def test_stars_match_lalsimulation(coefficients, radius, tidal, max_mass):
    family = et.solve_family(et.build_spectral_eos(*coefficients), rtol=1e-6)
    star = family.at_mass(1.4)
    assert star.radius == pytest.approx(radius, abs=0.01)
    assert star.tidal_deformability == pytest.approx(tidal, rel=5e-3)
    assert family.max_mass == pytest.approx(max_mass, abs=1e-4)


@pytest.mark.parametrize("g", [LAL_STARS[1][0], (0.0, 0, 0, 0), (0.3, 0.6, -0.12, 0.006)])
def test_matter_follows_the_differential_equations(g):
    """The second has Gamma = 1, where the closed form of a polytrope is singular."""
    eos, x = et.build_spectral_eos(*g), np.linspace(0, 9, 41)
    pressure = 0.335227 * np.exp(x)
    grid = np.geomspace(0.07, 0.08, 1000)
    junction = np.interp(pressure[0], eos.pressure(grid), grid)

    def compute_rhs(x, state):
        gamma = np.exp(np.polyval(g[::-1], x))
        return state[0] / gamma, (state[1] + pressure[0] * np.exp(x)) / gamma

    density, energy = solve_ivp(compute_rhs, (0, 9), [junction, 72.1110], t_eval=x, rtol=1e-10).y
    matter = eos.matter(density)
    np.testing.assert_allclose(matter.pressure, pressure, rtol=5e-4)
    np.testing.assert_allclose(matter.energy_density, energy, rtol=2e-5)
    cs2 = np.exp(np.polyval(g[::-1], x)) * pressure / (energy + pressure)
    np.testing.assert_allclose(matter.sound_speed_squared[1:], cs2[1:], rtol=5e-3)


def test_gamma_extrema_match_a_dense_grid():
    g = np.random.default_rng(0).normal(0, [1, 0.3, 0.05, 0.003], (300, 4))
    g[:20, 3], g[:10, 2], g[:5, 1] = 0, 0, 0
    gamma = np.exp(g @ np.vander(np.linspace(0, MAX_LOG_PRESSURE, 4000), 4, increasing=True).T)
    np.testing.assert_allclose(compute_gamma_extrema(g), [gamma.min(1), gamma.max(1)], rtol=1e-5)
