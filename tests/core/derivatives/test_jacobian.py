"""`compute_jacobian` against central differences of the solver, and against exact identities."""

import numpy as np
import pytest

import eos_tov as et
from eos_tov import compute_jacobian
from eos_tov.derivatives.grid_pressures import GridPressures
from eos_tov.derivatives.tangents import compute_difference_tangents, compute_tangents
from eos_tov.priors.registry import PRIORS
from eos_tov.priors.smooth import GRID

TOLERANCE = 2e-3  # of the largest derivative of each observable of each star
TIGHT_RTOL = 1e-10
FIELDS = ("mass", "radius", "tidal_deformability")


def draw_latent(prior, count, seed=0):
    latent = np.random.default_rng(seed).standard_normal((10 * count, prior.dimension))
    return latent[prior.build_eos(latent).is_valid][:count]


def compute_differences(function, latent, step=2e-4):
    """(fields, count, stars, dimension), of a function that gives (fields, count, stars)."""
    count, dimension = latent.shape
    shifts = step * np.array([1, -1])[:, None, None, None] * np.eye(dimension)
    values = np.array(function((latent[:, None] + shifts).reshape(-1, dimension)))
    values = values.reshape(len(values), 2, count, dimension, -1)
    return np.moveaxis(values[:, 0] - values[:, 1], 2, 3) / (2 * step)


def solve_tightly(prior, latent, density):
    return np.array(et.solve_stars(prior.build_eos(latent), density, rtol=TIGHT_RTOL)[1:4])


def assert_rows_close(actual, expected):
    actual = np.asarray(actual)
    np.testing.assert_array_equal(np.isnan(actual), np.isnan(expected))
    assert np.nanmax(np.abs(actual - expected).max(-1) / np.abs(expected).max(-1)) < TOLERANCE


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize("density", [np.geomspace(1.1, 0.35, 35), [0.5, 0.9]], ids=["35", "2"])
def test_derivatives_match_differences(name, density):
    prior = et.get_prior(name)
    latent = draw_latent(prior, 3)
    jacobian = compute_jacobian(prior, latent, density)
    expected = compute_differences(lambda x: solve_tightly(prior, x, density), latent)
    assert_rows_close([getattr(jacobian, x) for x in FIELDS], expected)


def test_slopes_match_differences():
    prior, density = et.get_prior("smooth"), np.geomspace(0.3, 1.1, 12)
    latent = draw_latent(prior, 3)
    above, below = (solve_tightly(prior, latent, density * x) for x in (1 + 1e-5, 1 - 1e-5))
    slopes = np.array(compute_jacobian(prior, latent, density).slopes[1:])
    assert_rows_close(slopes * density, (above - below) / 2e-5)


def test_centers_below_within_and_above_a_moving_jump():
    prior = et.get_prior("phase-transition", transition_density=(0.3, 0.5))
    latent = draw_latent(prior, 1)
    bottom, top = prior.build_eos(latent).tables[0, -3:-1, 0]
    density = [0.99 * bottom, 0.5 * (bottom + top), 1.003 * top, 1.03 * top, 1.5 * top]
    jacobian = compute_jacobian(prior, latent, density)
    expected = compute_differences(lambda x: solve_tightly(prior, x, density), latent, 5e-5)
    assert_rows_close([getattr(jacobian, x) for x in FIELDS], expected)
    assert jacobian.slopes.mass[0, 1] == 0


@pytest.mark.parametrize("options", [{}, {"crust": "DD2"}, {"saturation_density": 0.13}])
def test_analytic_tangents_match_differences(options):
    prior = et.get_prior("smooth", **options)
    latent = draw_latent(prior, 4)
    arguments = prior, latent, prior.build_eos(latent)
    expected = compute_difference_tangents(*arguments)
    np.testing.assert_allclose(compute_tangents(*arguments), expected, rtol=1e-6, atol=1e-7)


def test_grid_pressure_tangents_match_differences():
    prior = GridPressures(GRID)
    latent = np.log(et.draw_eos("mixed", 4).pressure(GRID))
    arguments = prior, latent, prior.build_eos(latent)
    expected = compute_difference_tangents(*arguments)
    np.testing.assert_allclose(compute_tangents(*arguments), expected, rtol=1e-4, atol=1e-5)


class PolytropeScalePrior:
    """The latent is ln K of P = K n^2.5."""

    dimension = 1

    def build_eos(self, latent):
        return et.piecewise_polytrope([2.5], pressure=30 * np.exp(latent[:, 0]), density=0.32)


def test_polytrope_scaling_identity():
    """At a fixed central enthalpy, n scales as K^(-1/(Gamma - 1))."""
    density = np.array([0.3, 0.6, 1.0])
    jacobian = compute_jacobian(PolytropeScalePrior(), [[0.0]], density)
    for name, expected in zip(FIELDS, (1 / 3, 1 / 3, 0), strict=True):
        shift = getattr(jacobian.slopes, name) * density / 1.5
        total = expected * getattr(jacobian.stars, name) + shift
        assert_rows_close(getattr(jacobian, name)[..., 0], total)


def test_bag_model_scaling_identity():
    prior = et.get_prior("quark", sound_speed_squared=1 / 3, energy_per_baryon=900)
    log_bag_slope = 110 / np.sqrt(2 * np.pi) / 95  # B is uniform from 40 to 150
    jacobian = compute_jacobian(prior, [[0.0]], mass=[1.0, 1.4])
    np.testing.assert_allclose(
        jacobian.max_mass[:, 0] / jacobian.sequences.max_mass, -0.5 * log_bag_slope, rtol=3e-4
    )
    # R(M) = B^(-1/2) f(M B^(1/2))
    expected = 0.5 * log_bag_slope * (jacobian.slopes.radius * [1.0, 1.4] - jacobian.stars.radius)
    np.testing.assert_allclose(jacobian.radius[..., 0], expected, rtol=1e-3)


def test_mass_slope_follows_the_first_law():
    """dM = sqrt(1 - 2M/R) dM_baryon."""
    prior, density = et.get_prior("polytrope"), np.array([0.35, 0.5, 0.65])
    latent = np.zeros((1, prior.dimension))
    eos, jacobian = prior.build_eos(latent), compute_jacobian(prior, latent, density)
    above, below = (et.solve_structure(eos, density + x).baryon_mass for x in (1e-4, -1e-4))
    redshift = np.sqrt(1 - 2 * 1.476625 * jacobian.stars.mass / jacobian.stars.radius)
    np.testing.assert_allclose(jacobian.slopes.mass, redshift * (above - below) / 2e-4, rtol=2e-3)


@pytest.mark.parametrize("name", ["polytrope", "paper", "phase-transition"])
def test_fixed_mass_and_max_mass_match_differences(name):
    """Their maxima are smooth, or lie at the causal limit, the end of the EoS or a jump."""
    prior = et.get_prior(name)
    latent = draw_latent(prior, 10)
    direction = np.random.default_rng(1).standard_normal(prior.dimension) / prior.dimension**0.5

    def solve(shift):
        eos = prior.build_eos(latent + shift * direction)
        family = et.solve_family(eos, rtol=TIGHT_RTOL)
        is_limited = et.solve_sequences(eos).max_mass_is_causal_limit
        max_mass = np.where(is_limited, family.causal_limit_star.mass, family.max_mass)
        return np.array([*family.at_mass(1.0, twin=0)[2:4], max_mass])

    jacobian = compute_jacobian(prior, latent, mass=1.0)
    actual = np.array(
        [jacobian.radius[:, 0], jacobian.tidal_deformability[:, 0], jacobian.max_mass]
    )
    error = np.abs(actual @ direction - (solve(1e-3) - solve(-1e-3)) / 2e-3)
    assert np.isfinite(actual[2]).all() and np.isfinite(error[0]).sum() > 6
    assert np.nanmax(error / np.abs(actual).max(axis=-1)) < TOLERANCE
    is_found = jacobian.stars.ok[:, 0]
    np.testing.assert_allclose(jacobian.stars.radius[is_found, 0], solve(0)[0, is_found], rtol=1e-4)


def test_max_mass_of_a_short_branch_above_a_jump():
    prior = et.get_prior("phase-transition")
    latent = np.random.default_rng(0).standard_normal((14, prior.dimension))
    eos = prior.build_eos(latent)
    excess = et.solve_sequences(eos).max_mass_density / eos.tables[:, -2, 0] - 1
    latent = latent[(excess > 1e-3) & (excess < 0.01)][:1]

    def solve(x):
        return et.solve_family(prior.build_eos(x), rtol=TIGHT_RTOL).max_mass[None, :, None]

    actual = compute_jacobian(prior, latent, mass=1.0).max_mass
    assert_rows_close(actual, compute_differences(solve, latent)[0, :, 0])


def test_missing_stars_have_a_status_and_nan():
    latent = np.zeros((2, 32))
    latent[1, 0] = np.nan
    by_density = compute_jacobian("smooth", latent, [0.5, 50.0, 0.02])
    assert by_density.stars.status[:, :2].tolist() == [[0, 2], [3, 3]]
    by_mass = compute_jacobian("smooth", latent, mass=[[1.4, 5.0], [1.0, 1.4]])
    assert by_mass.stars.status.tolist() == [[0, 5], [3, 3]]
    for jacobian in by_density, by_mass:
        np.testing.assert_array_equal(np.isfinite(jacobian.radius).all(-1), jacobian.stars.ok)


@pytest.mark.parametrize("name", ["mixed", "paper"])
def test_a_discrete_choice_has_no_derivative(name):
    """At its threshold too, where one neighbor has another family or crust."""
    prior = et.get_prior(name)
    latent = np.zeros((1, prior.dimension))
    latent[0, -1] = -0.4307272992954576  # the tercile of the paper's three crusts
    assert np.abs(compute_jacobian(prior, latent, [0.6]).radius).max() < 3


@pytest.mark.parametrize(
    ("latent", "keywords", "message"),
    [
        (np.zeros(32), {"mass": 1.4}, r"shape \(count, 32\)"),
        (np.zeros((1, 32)), {}, "give one of"),
        (np.zeros((1, 32)), {"mass": 1.4, "central_density": 0.5}, "give one of"),
        (np.zeros((3, 32)), {"central_density": np.ones((2, 4))}, "a row for each"),
        (np.zeros((1, 32)), {"mass": -1}, "must be positive"),
    ],
)
def test_bad_input_is_refused(latent, keywords, message):
    with pytest.raises(et.InputError, match=message):
        compute_jacobian("smooth", latent, **keywords)
