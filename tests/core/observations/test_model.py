"""Observations that are built in Python are validated as files are."""

import numpy as np
import pytest

import eos_tov as et
from eos_tov.observations.pdf import GriddedPdf

STAR = et.Observation("J0740+6620", 2.07, 0.07, 0.07, 12.5, 0.9, 1.3, 0.3)
PDF = GriddedPdf(np.ones((3, 3)), np.array([1, 10]), np.array([2, 11]))


def test_errors_are_numbers_or_pairs_and_rows_any_sequence():
    row = et.Observation.from_errors(
        "J0740+6620", mass=2.07, mass_err=0.07, radius=12.5, radius_err=(0.9, 1.3), correlation=0.3
    )
    pulsar = et.Observation.from_errors("pulsar", mass=2, mass_err=np.float32(0.5))
    assert et.Observations([row, pulsar]).rows == (STAR, et.Observation("pulsar", 2, 0.5, 0.5))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mass_err_plus": 0}, "mass_err_plus is 0"),
        ({"mass_err_minus": -0.1}, "negative"),
        ({"radius_err_plus": np.nan}, "radius_err_plus is nan"),
        ({"mass": np.nan}, "outside"),
        ({"mass": "2.07"}, "not a number"),
        ({"radius": 12500}, "metres"),
        ({"radius_err_minus": None, "radius_err_plus": None}, "radius_err is missing"),
        ({"radius": None}, "radius is missing"),
        ({"correlation": 1}, "between -1 and 1"),
        ({"name": ""}, "name"),
    ],
)
def test_an_invalid_row_is_refused_but_restored(changes, cause):
    rows = (STAR._replace(**changes),)
    with pytest.raises(et.InputError, match=f"source 1.*{cause}"):
        et.Observations(rows)
    assert et.Observations.restore(rows).rows == rows


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"rows": [STAR, STAR]}, "sources 1 .* and 2 .* one source"),
        ({"rows": [STAR, STAR._replace(name="PSR J0740")]}, "one source"),
        ({"rows": [STAR._replace(name=f"star {i}") for i in range(1001)]}, "limit is 1000"),
        ({"rows": STAR}, "sequence of Observation"),
        ({"rows": [tuple(STAR)]}, "sequence of Observation"),
        ({"rows": [STAR], "densities": {"other": PDF}}, "no row has that name"),
        ({"rows": [STAR], "densities": {STAR.name: PDF._replace(values=-PDF.values)}}, "negative"),
    ],
)
def test_an_invalid_set_is_refused(fields, cause):
    with pytest.raises(et.InputError, match=cause):
        et.Observations(**fields)
