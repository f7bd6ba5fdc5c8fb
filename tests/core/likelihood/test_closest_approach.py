import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eos_tov import Observation, Observations
from eos_tov.likelihood.closest_approach import build_curves, group_sources


def build_curve(mass, radius):
    return build_curves(np.array([[mass, radius]], float), 0.5, np)


def compute_chi_squared(row, curves):
    (group,) = group_sources(Observations((row,)))
    no_noise = np.zeros((1, 1, 1 if row.radius is None else 2))
    return group.compute_chi_squared(curves, no_noise, np).item()


@given(st.floats(-0.95, 0.95), st.floats(-3, 3))
def test_closest_approach_to_a_line_has_the_textbook_value(rho, slope):
    mass = np.linspace(0.5, 3, 6)
    row = Observation("A", 1.4, 0.1, 0.1, 12.5, 0.8, 0.8, rho)
    variance = 0.8**2 + (0.1 * slope) ** 2 - 2 * rho * slope * 0.1 * 0.8
    actual = compute_chi_squared(row, build_curve(mass, 12 + slope * (mass - 1.4)))
    assert actual == pytest.approx(0.5**2 / variance, rel=1e-9)


@pytest.mark.parametrize(("radius", "expected"), [(11, 4.0), (13, 0.25)])
def test_each_side_has_its_own_error(radius, expected):
    row = Observation("A", 1.4, 0.1, 0.1, 12, 0.5, 2.0)
    assert compute_chi_squared(row, build_curve([1, 2], [radius] * 2)) == pytest.approx(expected)


def test_an_unstable_star_is_no_match():
    row = Observation("A", 1.8, 0.1, 0.1, 9, 1, 1)
    assert compute_chi_squared(row, build_curve([1, 2, 1.8], [12, 12, 9])) == pytest.approx(9)


@pytest.mark.parametrize(("top", "expected"), [(1.8, 4.0), (2.0, 0.0), (3.0, 0.0)])
def test_a_mass_alone_only_needs_reaching(top, expected):
    row = Observation("A", 2.0, 0.1, 0.3)
    assert compute_chi_squared(row, build_curve([1, top, 1.5], [12, 11, 9])) == pytest.approx(
        expected
    )
