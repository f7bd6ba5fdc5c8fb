import numpy as np
import pytest
from reference import BARYON_MEV, MEV_FM3, MSUN_KM
from scipy.integrate import trapezoid

import eos_tov as et

MSUN_G = MSUN_KM * 1e5 * 2.99792458e10**2 / 6.67430e-8


@pytest.fixture(scope="module")
def hybrid():
    return et.sound_speed_eos([0.16, 0.4, 0.6, 2], [0.35, 0, 0.9], pressure=3)


def test_published_reference_stars(reference_rows):
    for row in reference_rows("eos/reference/read2009_polytrope_stars.csv"):
        star = et.solve_structure(
            et.load_eos(f"{row['eos']}-pp"), float(row["rho_c_g_cm3"]) / 1.66e15
        )
        inertia = star.moment_of_inertia * MSUN_G * 1e10
        expected = [float(row[key]) for key in ("M_Msun", "Mb_Msun", "k2", "I_g_cm2")]
        assert [star.mass, star.baryon_mass, star.love_number, inertia] == pytest.approx(
            expected, 2e-7
        )


def test_the_newtonian_polytrope(p2):
    star = et.solve_structure(p2.eos, 1e-10 * p2.density_unit)
    inertia = 2 / 3 * (1 - 6 / np.pi**2) * star.mass * star.radius**2
    assert star.moment_of_inertia == pytest.approx(inertia, rel=1e-6)
    assert star.baryon_mass == pytest.approx(star.mass, rel=1e-7)
    assert star.love_number == pytest.approx((15 - np.pi**2) / (2 * np.pi**2), rel=1e-6)


def test_mass_per_added_baryon_equals_the_surface_lapse(hybrid):
    stars = et.solve_structure(hybrid, 0.9 * np.array([0.9999, 1, 1.0001]), rtol=1e-11)
    lapse = np.sqrt(1 - 2 * MSUN_KM * stars.mass[1] / stars.radius[1])
    assert np.ptp(stars.mass) / np.ptp(stars.baryon_mass) == pytest.approx(lapse, rel=2e-6)


def test_batches_agree_with_solve_stars_and_follow_rtol():
    eos, density = et.draw_eos("mixed", 30, seed=4), [0.3, 0.6, 1.2, 99]
    loose, tight = (et.solve_structure(eos, density, rtol=rtol) for rtol in (1e-5, 1e-10))
    np.testing.assert_allclose(tight[:5], et.solve_stars(eos, density, rtol=1e-10), rtol=1e-8)
    np.testing.assert_allclose(loose[6:8], tight[6:8], rtol=2e-5)
    assert np.isnan(tight.baryon_mass[:, -1]).all() and tight.central_pressure.shape == (30, 4)


def test_profile_integrates_to_the_mass_and_baryon_mass(hybrid):
    star, profile = et.solve_structure(hybrid, 0.9), et.solve_profile(hybrid, 0.9)
    assert (profile.mass[-1], profile.radius[-1]) == pytest.approx((star.mass, star.radius), 1e-12)
    assert profile.pressure[[0, -1]] == pytest.approx([star.central_pressure, 0])
    shell = 4 * np.pi * profile.radius**2 * MEV_FM3 / MSUN_KM
    metric_factor = (1 - 2 * MSUN_KM * profile.mass / np.maximum(profile.radius, 1e-9)) ** -0.5
    weights = profile.energy_density, BARYON_MEV * profile.density * metric_factor
    sums = [trapezoid(shell * weight, profile.radius) for weight in weights]
    assert sums == pytest.approx([star.mass, star.baryon_mass], rel=1e-3)
    (edge,) = np.flatnonzero(np.diff(profile.radius) == 0)
    assert profile.density[edge : edge + 2] == pytest.approx([0.6, 0.4])
    with pytest.raises(et.NoSuchStarError, match="OUT_OF_RANGE"):
        et.solve_profile(hybrid, 3)


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize(
    "function", [et.solve_stars, et.solve_structure, et.EquationOfState.matter]
)
def test_paired_densities_give_one_result_per_eos(function, count):
    batch, density = et.draw_eos("smooth", count), np.linspace(0.5, 0.9, count)
    expected = np.transpose([function(batch[i], density[i]) for i in range(count)])
    np.testing.assert_array_equal(function(batch, density, paired=True), expected, strict=True)
    np.testing.assert_array_equal(function(batch[0], density[0], paired=True), expected[:, 0])
    assert function(batch, density)[1].shape == (count, count)
    for mismatched in (0.5, np.full(count + 1, 0.5), density[:, None]):
        with pytest.raises(et.InputError, match="one density per EoS"):
            function(batch, mismatched, paired=True)
