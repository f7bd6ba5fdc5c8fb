import numpy as np
import pytest

import eos_tov as et
from eos_tov.bench.sequence_validation import (
    draw_eos_with_jumps,
    measure_errors,
    solve_reference_branches,
)


def test_random_eos_with_jumps_lose_no_branch_and_have_the_brute_force_likelihood():
    errors = measure_errors(100, seed=1)
    assert errors.branch_count > 110 and errors.lost_branch_count == 0
    assert errors.likelihood_count > 150 and errors.log_likelihood_error < 0.05


@pytest.mark.parametrize("rtol", [1e-2, 1e-4, 1e-6, 1e-9])
def test_branches_next_to_a_jump(rtol):
    cusp = et.sound_speed_eos([0.16, 0.37, 0.71, 1.9], [0.31, 0, 1], pressure=3)
    expected = et.solve_stars(cusp, 0.37, rtol=1e-9).mass
    assert et.solve_family(cusp, rtol=rtol).max_mass == pytest.approx(expected, rel=2e-6)
    early = et.sound_speed_eos([0.16, 0.30, 0.55, 1.9], [0.25, 0, 1], pressure=3)
    star = et.solve_family(early, rtol=rtol).at_mass(1.4, twin=0)
    assert star.radius == pytest.approx(14.471, abs=1e-3)
    shallow = et.sound_speed_eos([0.16, 0.5, 0.625, 2.5], [0.18, 0, 0.85], pressure=[3, 3])
    assert et.solve_family(shallow, rtol=rtol).branches.eos_index.tolist() == [0, 0, 1, 1]
    assert len(et.solve_family(shallow[0], rtol=rtol).branches.eos_index) == 2


@pytest.mark.parametrize("rtol", [1e-4, 1e-6, 1e-9])
def test_a_tiny_dense_core_leaves_the_star_as_it_was(rtol):
    eos = et.sound_speed_eos([0.16, 0.3, 0.6, 2], [0.3, 0, 1], pressure=3)
    expected = et.solve_stars(eos, 0.3, rtol=1e-9)
    for excess in np.geomspace(1e-14, 1e-6, 17):
        star = et.solve_stars(eos, 0.6 * (1 + excess), rtol=rtol)
        assert star[1:4] == pytest.approx(expected[1:4], rel=max(10 * rtol, 2e-4))


@pytest.mark.parametrize("rtol", [1e-3, 1e-4])
def test_a_branch_that_starts_among_ill_conditioned_stars_has_a_lightest_star(rtol):
    rng = np.random.default_rng(0)
    eos = et.four_parameter_polytrope(
        *rng.uniform([34.3, 2.4, 2.2, 2], [34.7, 3.4, 3, 3], (300, 4)).T
    )
    assert et.solve_family(eos, rtol=rtol).at_mass(0.5).ok.all()


@pytest.mark.parametrize(("seed", "index"), [(100_000, 428), (105_000, 396), (107_500, 356)])
def test_a_tiny_branch_among_unstable_stars_is_found(seed, index):
    """Each is under 2e-4 Msun wide, and far in radius from the other stable stars."""
    eos = draw_eos_with_jumps(np.random.default_rng(seed), 500)[index]
    mass, _ = solve_reference_branches(eos)[-1]
    assert np.ptp(mass) < 2e-4 and et.solve_sequences(eos).count_at_mass(mass.mean()) == 2


def test_interpolation_gives_the_solved_stars():
    eos = et.draw_eos("mixed", 60, seed=2)
    sequences, stars = et.solve_sequences(eos, rtol=1e-6), et.solve_family(eos).at_mass(1.8, twin=0)
    inertia = et.solve_structure(eos, stars.central_density, paired=True).moment_of_inertia
    assert 0 < np.isnan(stars.radius).sum() < 30
    expected = stars._asdict() | {"moment_of_inertia": inertia}
    for quantity in ("radius", "tidal_deformability", "central_density", "moment_of_inertia"):
        np.testing.assert_allclose(
            sequences.interpolate(quantity, 1.8), expected[quantity], rtol=5e-4
        )
    assert sequences.interpolate("radius", [[1.2, 1.4, 1.8]]).shape == (60, 3)
    with pytest.raises(et.InputError, match=r"shape \(1, n\)"):
        sequences.interpolate("radius", [1.2, 1.4])


def test_twins_are_counted_and_chosen():
    eos = et.sound_speed_eos([0.16, 0.3, 0.55, 2], [0.15, 0, 1], pressure=3)
    family, sequences = et.solve_family(eos), et.solve_sequences(eos)
    mass = float(family.branches.lightest.mass[1] + family.branches.heaviest.mass[0]) / 2
    assert sequences.count_at_mass(mass) == 2 and sequences.count_at_mass(1.6) == 1
    for twin in range(2):
        expected = family.at_mass(mass, twin=twin).radius
        assert sequences.interpolate("radius", mass, twin=twin) == pytest.approx(expected, rel=1e-4)
    assert sequences.mass_range == pytest.approx(family.max_mass - 0.5, rel=1e-5)


def test_acausal_stars_are_left_out():
    eos = et.load_eos("WFF1-pp")
    family, sequences = et.solve_family(eos), et.solve_sequences(eos)
    assert sequences.max_mass == pytest.approx(family.causal_limit_star.mass, rel=1e-4)
    assert family.max_mass > 2.1 and not sequences.max_mass_is_lower_bound


def test_an_invalid_eos_raises_alone_and_has_a_status_in_a_batch():
    batch = et.four_parameter_polytrope([33.0, 34.384], 3.005, 2.988, 2.851)
    data = et.Observations([et.Observation("A", 1.4, 0.1, 0.1)])
    for solve in et.solve_family, et.solve_sequences, lambda eos: et.log_likelihood(eos, data):
        with pytest.raises(et.InputError, match="invalid"):
            solve(batch[0])
    family = et.solve_family(batch)
    for stars in family.at_mass(1.4), family.max_mass_star:
        assert stars.status.tolist() == [et.Status.INVALID_EOS, et.Status.OK]
    assert np.isnan(et.solve_sequences(batch).max_mass).tolist() == [True, False]
    assert et.log_likelihood(batch, data) == pytest.approx([-np.inf, 0], abs=1e-6)
    assert np.isnan(et.solve_family(batch[:1]).max_mass).all()


def test_a_shallow_dip_makes_twins_alone_as_in_a_batch():
    """Its mass falls by less than the tolerance, just past the jump."""
    eos = et.draw_eos("phase-transition", 700, seed=1)[600:]
    below, above = solve_reference_branches(eos[12])
    mass = (below[0][-1] + above[0][0]) / 2
    assert 0 < below[0][-1] - above[0][0] < 1e-4 * mass
    assert et.solve_sequences(eos[12]).count_at_mass(mass) == 2
    assert et.solve_sequences(eos).count_at_mass(mass)[12] == 2


def test_a_batch_without_stars_has_empty_polylines():
    batch = et.four_parameter_polytrope([33.0, 34.384], 3.005, 2.988, 2.851)
    for eos in batch[:0], batch[:1], batch:
        sequences = et.solve_sequences(eos, min_mass=3)
        assert not sequences.polylines.span_offsets.any() and not sequences.mass_range.any()
        assert np.isnan(sequences.interpolate("radius", 3.1)).sum() == len(eos)
