import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import (
    MSUN_KM,
    SLY,
    compute_love_number,
    linear_layer,
    polytrope_layers,
    reference_star,
)

import eos_tov as et
from eos_tov.bench.peers import LAL, lal
from eos_tov.bench.timing import limit_solver_threads
from eos_tov.bench.workloads import Workload
from eos_tov.priors.smooth import GRID
from eos_tov.solver import equations

TIGHT_RTOL = 1e-9
CRUST_GAMMAS = [1.58425, 1.28733, 0.62223, 1.35692]
CRUST_BREAKS = [rho / 1.66e15 for rho in (2.44034e7, 3.78358e11, 2.62780e12)]
CRUST_POINT = (CRUST_BREAKS[0], 6.80110e-9 * 2.44034e7**1.58425 * 2.99792458e10**2 / 1.602176634e33)


def assert_stars(stars, expected, bound, tidal_bound):
    errors = np.abs(np.array(stars[1:4]) / expected - 1).reshape(3, -1).max(axis=1)
    assert (errors < [bound, bound, tidal_bound]).all(), errors


def check_against_scipy(eos, layers, density):
    expected = np.transpose([reference_star(layers, p) for p in eos.pressure(density)])
    assert_stars(et.solve_stars(eos, density, rtol=TIGHT_RTOL), expected, 1e-8, 1e-7)
    assert_stars(et.solve_stars(eos, density), expected, 1e-4, 1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_polytropes_match_scipy(seed):
    rng = np.random.default_rng(seed)
    gammas = [*CRUST_GAMMAS, rng.uniform(2.8, 4), *rng.uniform(1.2, 4, 3), 1.0]
    breaks = [*CRUST_BREAKS, 0.08, 0.25, 0.4, 0.6, 0.9]
    eos = et.piecewise_polytrope(gammas, breaks, density=CRUST_POINT[0], pressure=CRUST_POINT[1])
    check_against_scipy(eos, polytrope_layers(gammas, breaks, *CRUST_POINT), [0.3, 0.55, 1.0])


@pytest.mark.parametrize("cs2", [(0.2, 0.6, 0.1, 1.0), (0.3, 0.0, 0.9, 0.3)], ids=["kinks", "jump"])
def test_sound_speed_stars_match_scipy(cs2):
    grid = [0.16, 0.3, 0.45, 0.7, 1.2]
    eos = et.sound_speed_eos(grid, cs2, pressure=3.0)
    p, e, _ = eos.matter(grid)
    join = np.log2(3.0 / eos.pressure(0.08))
    layers = polytrope_layers([*CRUST_GAMMAS, join], [*CRUST_BREAKS, 0.08], *CRUST_POINT)
    layers += [linear_layer(p[i], e[i], cs2[i]) for i in range(4) if cs2[i]]
    check_against_scipy(eos, layers, [0.25, 0.5, 1.1])


def test_the_standard_polytrope(p2):
    star = et.solve_stars(p2.eos, 1.28e-3 * p2.density_unit, rtol=TIGHT_RTOL)
    assert (star.mass, star.radius) == pytest.approx((1.40016, 14.1544), rel=4e-6)


@pytest.mark.parametrize("rtol", [1e-4, TIGHT_RTOL])
def test_the_newtonian_limit(p2, rtol):
    star = et.solve_stars(p2.eos, 1e-10 * p2.density_unit, rtol=rtol)
    k2 = 1.5 * star.tidal_deformability * (star.mass * MSUN_KM / star.radius) ** 5
    assert k2 == pytest.approx((15 - np.pi**2) / (2 * np.pi**2), rel=10 * rtol + 1e-6)
    assert star.radius == pytest.approx(np.sqrt(50 * np.pi) * MSUN_KM, rel=rtol + 1e-6)


@given(st.floats(0.03, 0.42), st.floats(0.0, 1.5))
def test_love_number_matches_hinderer(compactness, y):
    assert equations.compute_love_number(compactness, y) == pytest.approx(
        compute_love_number(compactness, y), 1e-7
    )


def test_published_reference_stars(reference_rows):
    fits = reference_rows("eos/reference/read2009_table3_parameters.csv")
    parameters = {row.pop("eos"): list(map(float, row.values())) for row in fits}
    for row in reference_rows("eos/reference/read2009_polytrope_stars.csv"):
        eos = et.four_parameter_polytrope(*parameters[row["eos"]])
        star = et.solve_stars(eos, float(row["rho_c_g_cm3"]) / 1.66e15, rtol=TIGHT_RTOL)
        assert_stars(star, [float(row[k]) for k in ("M_Msun", "R_km", "Lambda")], 1e-6, 1e-5)


@pytest.mark.skipif(not LAL.is_installed, reason="needs the peers extra")
@pytest.mark.parametrize("parameters", [SLY, (34.669, 2.909, 2.246, 2.144)])
def test_lalsimulation_agrees(parameters, tmp_path):
    import lalsimulation

    (log_p1, *gammas), density = parameters, np.geomspace(0.28, 0.95, 5)[None]
    workload = Workload("", et.four_parameter_polytrope([log_p1], *gammas), density)
    stars = et.solve_stars(workload.eos, density, rtol=TIGHT_RTOL)
    analytic = lalsimulation.SimNeutronStarEOS4ParameterPiecewisePolytrope(log_p1 - 1, *gammas)
    mass, radius, _ = lal.lal_stars([analytic], workload.pressure, 1e-10)
    np.testing.assert_allclose(stars[1:3], [mass, radius], rtol=1e-6)
    # lalsuite 8 returns a Love number only for tables, whose surface truncates the radius.
    path = lal.write_two_columns(workload.tabulate(10_000)[0], tmp_path / "eos.dat")
    assert_stars(stars, lal.lal_stars([lal.lal_table(path)], workload.pressure, 1e-9), 1e-5, 1e-5)


@pytest.mark.parametrize("rtol", [1e-3, 1e-4, 1e-6])
@pytest.mark.parametrize("stars", [1, 32])
def test_true_error_is_within_rtol(rtol, stars):
    eos = et.draw_eos("mixed", 300, seed=stars)
    density = np.exp(np.random.default_rng(0).uniform(np.log(0.16), np.log(1.92), (300, stars)))
    truth, actual = (et.solve_stars(eos, density, rtol=r) for r in (TIGHT_RTOL, rtol))
    is_massive = truth.mass > 0.5
    assert_stars(actual.select(is_massive), truth.select(is_massive)[1:4], rtol, 10 * rtol)


def test_observables_are_finite_exactly_where_status_is_ok():
    stars = et.solve_stars(et.draw_eos("mixed", 20_000, seed=7), GRID)
    assert set(np.unique(stars.status)) == {et.Status.OK, et.Status.ILL_CONDITIONED}
    np.testing.assert_array_equal(
        np.array(stars[1:4]) > 0, np.broadcast_to(stars.ok, (3, 20_000, 32))
    )


@pytest.mark.parametrize("offset", [0, 1e-15, -1e-15, 1e-13, 1e-11, -1e-11, 1e-9])
def test_center_on_a_segment_edge(sly, offset):
    edge = 1e15 / 1.66e15
    expected = np.array(et.solve_stars(sly, [edge * (1 - 1e-9)], rtol=TIGHT_RTOL)[1:4])
    stars = et.solve_stars(sly, [edge * (1 + offset), edge, edge], rtol=TIGHT_RTOL)
    assert_stars(stars, expected, 1e-8, 1e-7)


def test_order_and_number_of_stars_do_not_matter(sly):
    density = np.random.default_rng(0).uniform(0.25, 1.2, 77)
    individual = np.transpose([et.solve_stars(sly, n, rtol=TIGHT_RTOL)[1:4] for n in density])
    assert_stars(et.solve_stars(sly, density), individual, 1e-4, 1e-3)


def test_each_failure_has_a_status_and_affects_no_other_star(sly):
    batch = et.four_parameter_polytrope([34.384, 33.0], 3.005, 2.988, 2.851)
    stars = et.solve_stars(batch, [0.5, 0.12, -1, 0, np.nan, 11])
    assert [et.Status(s).name for s in stars.status[0]] == ["OK", "ILL_CONDITIONED"] + [
        "OUT_OF_RANGE"
    ] * 4
    assert (stars.status[1] == et.Status.INVALID_EOS).all()
    np.testing.assert_array_equal(np.isfinite(stars.mass), stars.ok)
    assert stars.mass[0, 0] == pytest.approx(
        et.solve_stars(sly, 0.5, rtol=TIGHT_RTOL).mass, rel=1e-4
    )


def test_results_are_independent_of_thread_count():
    eos = et.draw_eos("mixed", 1000)
    with limit_solver_threads(1):
        serial = et.solve_stars(eos, GRID)
    np.testing.assert_array_equal(et.solve_stars(eos, GRID)[1:], serial[1:])


def test_invalid_arguments_raise(sly):
    with pytest.raises(et.InputError, match="rtol"):
        et.solve_stars(sly, 0.5, rtol=0)
    with pytest.raises(et.InputError, match="a row for each"):
        et.solve_stars(et.draw_eos("smooth", 3), np.ones((2, 4)))


@pytest.mark.parametrize("rtol", [1e-4, TIGHT_RTOL])
def test_central_pressure_above_energy_density_is_well_conditioned(rtol):
    star = et.solve_stars(
        et.four_parameter_polytrope(34.326, 4.883, 5.393, 5.957), 0.925, rtol=rtol
    )
    assert star.ok and star.mass > 2.8


def test_a_small_dense_core_under_a_very_soft_layer():
    rng = np.random.default_rng(0)
    cs2 = np.geomspace(rng.uniform(3e-4, 3e-3, 3000), 0.5, len(GRID) - 1, axis=1)
    eos = et.sound_speed_eos(GRID, cs2, pressure=rng.uniform(5, 10, 3000))
    density = np.sort(rng.uniform(0.2, 1.0, (3000, 8)))
    truth = et.solve_stars(eos, density, rtol=1e-7)
    is_massive = truth.mass > 0.5
    assert_stars(
        et.solve_stars(eos, density).select(is_massive), truth.select(is_massive)[1:4], 1e-4, 1e-3
    )
