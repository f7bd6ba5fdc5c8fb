"""The vector type and the lane buffers, against the scalar functions."""

import numba
import numpy as np
import pytest

import eos_tov as et
from eos_tov import compiled
from eos_tov.bench.validation import solve_as_on_gpu
from eos_tov.eos.segments import Segment, compute_density, compute_eta
from eos_tov.priors.smooth import GRID
from eos_tov.solver.simd import WIDTH
from eos_tov.solver.simd_buffers import (
    allocate_lanes,
    load_block,
    load_lane,
    store_block,
    store_lane,
)
from eos_tov.solver.simd_math import compute_densities, compute_etas

QUERY = (Segment(*[0.0] * 6), 0.0, 0.0)


@numba.njit(**compiled.OPTIONS, _nrt=False)
def convert_points(segment, density, eta):
    """Replace each density by its eta, and each eta by its density."""
    lanes = allocate_lanes(QUERY, 0.0, WIDTH)
    for lane in range(WIDTH):
        store_lane(lanes, lane, (segment, density[lane], eta[lane]))
    segments, densities, etas = load_block(lanes, 0)
    results = compute_etas(segments, densities), compute_densities(segments, etas)
    store_block(lanes, 0, (segments, results))
    for lane in range(WIDTH):
        _, density[lane], eta[lane] = load_lane(lanes, lane)


@pytest.mark.parametrize("exponent", [0.0, 1e-12, -1e-5, 0.019, 0.3, -0.6, 4.0])
def test_vector_maps_match_the_scalar_ones(exponent):
    segment = Segment(0.7, 0.9, 0.2 - 0.9 * exponent, exponent, 0.0, 930.0)
    density = 0.7 * np.array([1, 1 - 1e-13, 1 - 1e-7, 0.99, 0.8, 0.6, 0.4, 0.3])
    eta = np.array([compute_eta(segment, n) for n in density])
    actual_eta, actual_density = density.copy(), eta.copy()
    convert_points(segment, actual_eta, actual_density)
    np.testing.assert_allclose(actual_eta, eta, rtol=2e-14)
    np.testing.assert_allclose(actual_density, [compute_density(segment, x) for x in eta], 1e-13)


def test_a_star_is_independent_of_other_members_and_of_padding():
    eos, density = et.draw_eos("phase-transition", 21), GRID[3:22]
    together = et.solve_stars(eos, np.append(density, np.full(30, np.nan)))
    for index in (0, 9, 20):
        alone = et.solve_stars(eos[index], density)
        np.testing.assert_array_equal(together.select((index, slice(19)))[1:], alone[1:])


def test_steps_across_the_segments_of_a_tabulated_crust_meet_rtol(sly):
    pressure, energy, _ = sly.matter(density := np.geomspace(1e-12, 1.5, 400))
    pressure *= 1 + 0.01 * np.sin(10 * np.log(density))  # so that few rows share a segment
    table = et.tabulated_eos(energy, pressure)
    assert (table.segments[:, 0] < 0.05).sum() > 50
    central_density = np.geomspace(0.3, 1.0, 16)
    expected = np.array(et.solve_structure(table, central_density)[1:4])  # ends on every edge
    for rtol in (1e-4, 1e-6):
        errors = np.abs(et.solve_stars(table, central_density, rtol=rtol)[1:4] / expected - 1)
        assert (errors.max(axis=1) < rtol * np.array([1, 1, 10])).all()


@pytest.mark.parametrize("prior", ["mixed", "metamodel", "quark"])
def test_the_float32_driver_of_the_gpu_meets_rtol(prior):
    eos = et.draw_eos(prior, 200)
    actual, expected = solve_as_on_gpu(eos, GRID, rtol=1e-4), et.solve_stars(eos, GRID, rtol=1e-7)
    assert not (actual.status == et.Status.NOT_CONVERGED).any()
    errors = np.abs(np.divide(actual[1:4], expected[1:4]) - 1)[:, expected.mass > 0.5]
    assert (errors.max(axis=1) < [1e-4, 1e-4, 1e-3]).all()


def test_a_segment_whose_sound_speed_nears_zero_is_solved():
    """Near the spinodal, sigma falls by orders of magnitude within one segment of this EoS."""
    eos = et.draw_eos("metamodel", 1690, seed=100)[1689]
    assert eos.segments[:, 3].min() < -50
    actual, expected = (et.solve_stars(eos, GRID, rtol=rtol).mass for rtol in (1e-4, 1e-8))
    np.testing.assert_allclose(actual, expected, rtol=2e-4, equal_nan=False)


def test_reprs_are_one_line(sly, tmp_path):
    batch = et.four_parameter_polytrope([34.384, 33.0], 3.005, 2.988, 2.851)
    et.build_dataset(tmp_path / "d.h5", 3, prior="smooth")
    assert repr(batch) == "<EquationOfState: batch of 2, 1 valid>"
    assert repr(batch[0]) == "<EquationOfState, to 10 fm^-3>"
    assert repr(et.solve_stars(batch, [0.5, 0.6])) == "<Stars of shape (2, 2), 2 OK>"
    assert repr(et.solve_structure(sly, 0.5)).startswith("<Structure: 1.")
    assert (
        repr(et.load_dataset(tmp_path / "d.h5")) == "<Dataset of 3 EoSs x 32 stars, prior smooth>"
    )
