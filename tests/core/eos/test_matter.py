import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import BARYON_MEV, SLY, polytrope_layers
from scipy.integrate import quad

import eos_tov as et
from eos_tov.priors.smooth import GRID

gamma = st.floats(0.5, 5.0).filter(lambda g: abs(g - 1) > 1e-3) | st.just(1.0)


@given(st.floats(1.3, 3.0), st.lists(gamma, min_size=1, max_size=9))
def test_energy_density_follows_the_papers_equations(first, others):
    gammas, breaks = [first, *others], np.geomspace(0.1, 1.0, len(others))
    eos = et.piecewise_polytrope(gammas, breaks, pressure=0.5, density=0.05)
    layers = polytrope_layers(gammas, breaks, 0.05, 0.5)
    for pressure, energy, _ in zip(*eos.matter(np.geomspace(1e-4, 2, 23)), strict=True):
        layer = [layer for layer in layers if layer.bottom < pressure][-1]
        assert energy == pytest.approx(layer.state(pressure)[0], rel=1e-10)


@pytest.mark.parametrize("density", [0.01, 0.2, 0.3, 0.45, 2.0])
def test_passes_through_the_given_point_in_any_segment(density):
    eos = et.piecewise_polytrope([1.5, 3, 1, 2], [0.1, 0.3, 0.6], pressure=7.0, density=density)
    assert eos.pressure(density) == pytest.approx(7.0, rel=1e-12)


@pytest.mark.parametrize("offset", [1e-12, -1e-12])
def test_smooth_through_gamma_one(offset):
    def solve_observables(middle):
        eos = et.piecewise_polytrope([2, middle, 3], [0.3, 0.5], pressure=30, density=0.3)
        return np.array(et.solve_stars(eos, [0.4, 0.9], rtol=1e-9)[1:4])

    np.testing.assert_allclose(solve_observables(1 + offset), solve_observables(1), rtol=1e-9)


def test_batch_equals_its_members():
    gammas, pressures = [[1.6, 2.5], [2.0, 3.0], [1.4, 1.0]], [2.0, 3.0, 4.0]
    batch = et.piecewise_polytrope(gammas, [0.2], pressure=pressures, density=0.16)
    for i in range(3):
        member = et.piecewise_polytrope(gammas[i], [0.2], pressure=pressures[i], density=0.16)
        np.testing.assert_allclose(batch.energy_density(GRID)[i], member.energy_density(GRID))
        assert not batch[i].is_batch


def test_four_parameter_family_has_p1_and_its_gammas(sly):
    first, second = 10**14.7 / 1.66e15, 1e15 / 1.66e15
    assert sly.pressure(first) * 1.602176634e33 == pytest.approx(10 ** SLY[0], rel=1e-12)
    density = np.array([0.2, first, second, 1.0])
    slopes = np.diff(np.log(sly.pressure(density))) / np.diff(np.log(density))
    np.testing.assert_allclose(slopes, SLY[1:], rtol=1e-12)


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4), st.floats(1.0, 10.0))
def test_sound_speed_eos_obeys_the_first_law(cs2, pressure):
    grid = np.array([0.16, 0.3, 0.4, 0.8, 1.5])
    eos = et.sound_speed_eos(grid, cs2, pressure=pressure)
    p, e, _ = eos.matter(grid)
    assert p[0] == pytest.approx(pressure, rel=1e-12)
    np.testing.assert_allclose(np.diff(p) / np.diff(e), cs2, atol=1e-12)
    work = quad(lambda n: eos.pressure(n) / n**2, grid[0], grid[-1], points=grid)[0]
    assert e[-1] / grid[-1] - e[0] / grid[0] == pytest.approx(work, rel=1e-8)


def test_causal_limit_is_where_the_slope_reaches_one(p2):
    eos = et.four_parameter_polytrope(34.269, 2.830, 3.445, 3.348)
    p, e, _ = eos.matter(eos.causal_limit * np.array([1 - 1e-6, 1 + 1e-6]))
    assert np.diff(p) / np.diff(e) == pytest.approx(1, rel=1e-7)
    assert p2.eos.causal_limit == np.inf


def test_low_density_limit_and_nan_outside_the_range(sly):
    assert sly.energy_density(1e-15) == pytest.approx(BARYON_MEV * 1e-15, rel=1e-7)
    assert np.isnan(sly.pressure([-1, 0, 10.01, np.nan])).all()
