import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import minimize_scalar

import eos_tov as et

SET_A = {"k_sat": 230, "q_sat": 0, "e_sym": 32, "l_sym": 60, "k_sym": -100, "q_sym": 0}
SET_B = {"k_sat": 240, "q_sat": 100, "e_sym": 30, "l_sym": 45, "k_sym": -50, "q_sym": 300}
QUARTIC = SET_B | {"e_sat": -15.5, "z_sat": -800, "z_sym": 700}


def compute_equilibrium_energy(density, parameters):
    """Per baryon, by direct minimization over the proton fraction."""

    def compute_total(x):
        electrons = 0.75 * x * 197.3269804 * np.cbrt(3 * np.pi**2 * density * x)
        nucleons = et.compute_metamodel_energy(density, 1 - 2 * x, **parameters)
        return float(nucleons) + electrons - 1.2933323 * x

    return minimize_scalar(compute_total, bounds=(0, 0.5), options={"xatol": 1e-10}).fun


# From jester (commit 9006f595), at 0.08, 0.16 and 0.32 fm^-3.
@pytest.mark.parametrize(
    ("parameters", "symmetric", "neutron"),
    [
        (SET_A, [-12.826630, -16, -2.973084], [7.772037, 16, 43.617704]),
        (SET_B, [-12.764901, -16, -1.800245], [8.796729, 14, 42.420173]),
    ],
)
def test_energies_match_jester(parameters, symmetric, neutron):
    actual = et.compute_metamodel_energy([0.08, 0.16, 0.32], [[0], [1]], **parameters)
    np.testing.assert_allclose(actual, [symmetric, neutron], atol=1e-6)


@pytest.mark.parametrize(
    ("parameters", "radius", "max_mass"), [(SET_A, 12.369, 2.1532), (SET_B, 12.692, 2.2712)]
)
def test_stars_are_near_jesters(parameters, radius, max_mass):
    """jester's pressure differs from the derivative of its energy by up to 7%."""
    family = et.solve_family(et.build_metamodel_eos(**parameters), rtol=1e-6)
    assert family.at_mass(1.4).radius == pytest.approx(radius, abs=0.1)
    assert family.max_mass == pytest.approx(max_mass, abs=0.01)


@pytest.mark.parametrize("parameters", [SET_A, QUARTIC])
def test_pressure_is_the_derivative_of_the_equilibrium_energy(parameters):
    density, step = np.array([0.12, 0.135, 0.16, 0.21, 0.27, 0.32]), 1e-5
    below, energy, above = (
        np.array([compute_equilibrium_energy(n + offset, parameters) for n in density])
        for offset in (-step, 0, step)
    )
    matter = et.build_metamodel_eos(**parameters).matter(density)
    expected = density**2 * (above - below) / (2 * step)
    np.testing.assert_allclose(matter.pressure, expected, rtol=3e-4)
    np.testing.assert_allclose(matter.pressure[[0, -1]], expected[[0, -1]], rtol=1e-6)
    assert np.ptp(matter.energy_density / density - energy) < 1e-4  # MeV


def test_the_extension_follows_a_linear_sound_speed():
    nodes, cs2 = [0.25, 0.5, 0.9, 4.0], [0.7, 0.2, 0.9]
    eos = et.build_metamodel_eos(
        break_density=0.25, node_density=nodes[1:3], node_sound_speed_squared=cs2
    )
    pressure, energy, start = eos.matter(0.25)

    def compute_rhs(n, state):
        return np.array([np.interp(n, nodes, [start, *cs2]), 1]) * state.sum() / n

    density = np.geomspace(0.25, 4, 60)
    expected = solve_ivp(compute_rhs, (0.25, 4), [pressure, energy], t_eval=density, rtol=1e-10).y
    np.testing.assert_allclose(eos.pressure(density), expected[0], rtol=2e-3)
    np.testing.assert_allclose(eos.energy_density(density), expected[1], rtol=2e-5)


def test_nodes_at_the_speed_of_light_or_at_one_density_stay_causal():
    eos = et.build_metamodel_eos(
        node_density=[0.32, 0.4, 0.4, 0.7, 0.9], node_sound_speed_squared=[0, 1, 0, 0, 1, 1]
    )
    assert eos.causal_limit == np.inf
    assert np.diff(eos.pressure(np.geomspace(0.05, 4, 3000))).min() > -1e-6


def test_symmetry_energy_is_half_the_second_derivative_in_the_asymmetry():
    prior = et.get_prior("metamodel")
    parameters = prior.compute_parameters(
        np.random.default_rng(0).normal(size=(5, prior.dimension))
    )
    empirical = {k: x for k, x in parameters.items() if k.endswith(("_sat", "_sym"))}
    below, at, above = (
        np.subtract(*et.compute_metamodel_energy(n, [[1e-2], [0]], **empirical)) / 1e-4
        for n in (0.1599, 0.16, 0.1601)
    )
    expected = at, 3 * 0.16 * (above - below) / 2e-4
    np.testing.assert_allclose(prior.compute_symmetry_energy(parameters), expected, atol=1e-3)
