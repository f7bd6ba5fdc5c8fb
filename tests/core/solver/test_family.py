import numpy as np
import pytest
from reference import BARYON_MEV, polytrope_layers, reference_star

import eos_tov as et
from eos_tov.eos.spec import (
    SegmentSpec,
    SegmentType,
    build_spec,
    build_surface_polytrope,
    integrate_spec,
)
from eos_tov.solver.summary import summarise_family


@pytest.fixture(scope="module")
def twins(p2):
    """P2 up to rho = 8e-4, where eps doubles, and then sound at the speed of light."""
    n, p = 8e-4 * p2.density_unit, 100 * 8e-4**2 * p2.pressure_unit
    e = BARYON_MEV * n + p
    pieces = [
        SegmentSpec(SegmentType.SOUND_SPEED, n * (2 * e + p) / (e + p), 0),
        SegmentSpec(SegmentType.SOUND_SPEED, 5, 1),
    ]
    return et.solve_family(
        integrate_spec(build_spec(build_surface_polytrope(n, p, 2), pieces), single=True)
    )


def test_the_maximum_is_found_between_grid_points(p2):
    top = et.solve_family(p2.eos).max_mass_star
    layers = polytrope_layers([2.0], [], 0.3, float(p2.eos.pressure(0.3)))
    offsets = np.linspace(-2e-3, 2e-3, 5)
    masses = [reference_star(layers, p)[0] for p in p2.eos.pressure(top[0] * (1 + offsets))]
    _, curvature, slope, mass = np.polyfit(offsets, masses, 3)
    assert abs(slope / (2 * curvature)) < 3e-6
    assert top.mass == pytest.approx(mass, rel=1e-8)
    assert top.mass == pytest.approx(1.637, abs=5e-4)


@pytest.mark.parametrize("mass", [0.2, 1.4, 2.0484])
def test_at_mass_hits_the_mass(sly, mass):
    star = et.solve_family(sly).at_mass(mass)
    assert et.solve_stars(sly, star.central_density, rtol=1e-10).mass == pytest.approx(mass, 3e-9)


def test_published_key_figures(reference_rows):
    fits = reference_rows("eos/reference/read2009_table3_parameters.csv")
    parameters = {row.pop("eos"): list(map(float, row.values())) for row in fits}
    for row in reference_rows("eos/reference/read2009_polytrope_stars.csv"):
        family = et.solve_family(et.four_parameter_polytrope(*parameters[row["eos"]]))
        if row["star"] == "Mmax":
            assert family.max_mass == pytest.approx(float(row["M_Msun"]), rel=1e-6)
            continue
        star = family.at_mass(1.4) if row["star"] == "M=1.4" else family.causal_limit_star
        assert star[1:4] == pytest.approx(
            [float(row[k]) for k in ("M_Msun", "R_km", "Lambda")], 1e-6
        )


def test_no_extrapolation(p2):
    with pytest.raises(et.NoSuchStarError, match=r"no such star.*maximum mass is 1\.637"):
        et.solve_family(p2.eos).at_mass(2.0)


def test_twin_stars(twins):
    np.testing.assert_allclose(twins.branches.heaviest.mass, [1.140, 2.107], atol=5e-4)
    assert twins.count_at_mass(1.10) == 2
    assert twins.at_mass(1.10, twin=0).radius > twins.at_mass(1.10, twin=1).radius + 0.5
    assert set(twins.branch) == {-1, 0, 1}
    with pytest.raises(et.NoSuchStarError, match="twin=0 to 1"):
        twins.at_mass(1.10)
    assert [star["branch"] for star in summarise_family(twins)["sequence"]].count(0) == 6


def test_the_spiral_past_the_maximum_is_unstable(p2):
    eos = et.piecewise_polytrope(2.0, pressure=p2.eos.pressure(1), density=1, max_density=3000)
    family = et.solve_family(eos, rtol=1e-6)
    past = family.stars.central_density > family.max_mass_star.central_density
    assert (np.diff(family.stars.mass[past]) > 0).any()
    assert (family.branch[past] == -1).all()
    assert not family.max_mass_is_lower_bound


def test_an_eos_that_ends_early_gives_a_lower_bound(sly):
    family = et.solve_family(
        et.four_parameter_polytrope(34.384, 3.005, 2.988, 2.851, max_density=0.8)
    )
    assert family.max_mass_is_lower_bound
    assert family.max_mass == pytest.approx(et.solve_stars(sly, 0.8, rtol=1e-9).mass, rel=1e-8)
    with pytest.raises(et.NoSuchStarError, match="at least"):
        family.at_mass(2.0)


def test_a_batch_agrees_with_its_members():
    eos = et.draw_eos("mixed", 40, seed=3)
    batch = et.solve_family(eos, rtol=1e-7)
    stars = batch.at_mass(1.8, twin=0)
    assert set(stars.status) == {et.Status.OK, et.Status.NO_SUCH_STAR}
    for i in range(len(eos)):
        alone = et.solve_family(eos[i], rtol=1e-7)
        assert batch.max_mass[i] == pytest.approx(alone.max_mass, rel=1e-6)
        if stars.ok[i]:
            assert stars.radius[i] == pytest.approx(alone.at_mass(1.8, twin=0).radius, rel=1e-6)


def test_an_invalid_member_has_no_stars():
    family = et.solve_family(et.four_parameter_polytrope([33.0, 34.384], 3.005, 2.988, 2.851))
    np.testing.assert_allclose(family.max_mass, [np.nan, 2.04841], rtol=1e-5)


@pytest.mark.parametrize("rtol", [1e-2, 1e-3, 1e-4])
def test_the_maximum_mass_meets_a_loose_tolerance_too(sly, rtol):
    for eos in (sly, et.draw_eos("smooth", 400, seed=1)):
        loose, tight = (et.solve_family(eos, rtol=r) for r in (rtol, 1e-7))
        np.testing.assert_allclose(loose.max_mass, tight.max_mass, rtol=rtol)
        assert np.mean(loose.max_mass_is_lower_bound != tight.max_mass_is_lower_bound) < 0.05


@pytest.mark.parametrize("jump", [1.3, 1.47, 1.8])
def test_a_maximum_at_or_just_past_a_density_jump(jump):
    eos = et.sound_speed_eos([0.16, 0.48, 0.48 * jump, 3], [0.3, 0, 0.93], pressure=3)
    near = et.solve_stars(eos, np.geomspace(0.48 * jump, 3, 5000), rtol=1e-9).mass.max()
    assert et.solve_family(eos).max_mass == pytest.approx(near, rel=1e-6)
