"""An invalid value raises for one EoS, and invalidates only its own member of a batch."""

from functools import partial

import numpy as np
import pytest

import eos_tov as et

pytestmark = pytest.mark.filterwarnings("error")

DENSITY = [1e-9, 0.3, 0.7]
BUILDERS = {
    "piecewise": (
        et.piecewise_polytrope,
        {"gammas": [1.6, 3.0, 2.5], "breaks": [0.1, 0.5], "pressure": 2.5, "density": 0.16},
    ),
    "four_parameter": (
        et.four_parameter_polytrope,
        {"log_p1": 34.384, "gamma1": 3.005, "gamma2": 2.988, "gamma3": 2.851},
    ),
    "sound_speed": (
        partial(et.sound_speed_eos, [0.16, 0.3, 0.6, 1.5]),
        {"sound_speed_squared": [0.1, 0.5, 0.4], "pressure": 2.5},
    ),
}
NOT_POSITIVE = (0.0, -1.0, np.nan, np.inf)
OUT_OF_DOMAIN = [
    *(("piecewise", "gammas", [1.6, 3.0, x]) for x in NOT_POSITIVE),
    *(("piecewise", "gammas", [x, 3.0, 2.5]) for x in (1.0, 0.9)),
    *(("piecewise", "breaks", [x, 0.5]) for x in (*NOT_POSITIVE, 0.5, 0.6)),
    ("piecewise", "breaks", [0.1, 10.0]),
    *(("piecewise", name, x) for name in ("pressure", "density") for x in NOT_POSITIVE),
    *(("four_parameter", name, x) for name in BUILDERS["four_parameter"][1] for x in NOT_POSITIVE),
    *(("sound_speed", "sound_speed_squared", [0.1, x, 0.4]) for x in (-0.1, 1.1, np.nan, np.inf)),
    *(("sound_speed", "pressure", x) for x in (*NOT_POSITIVE, 0.1)),
]
INCONSISTENT = [
    *(("four_parameter", "log_p1", x) for x in (33.0, 400.0)),
    ("four_parameter", "gamma1", 1.35692),
]
OUT_OF_FLOAT_RANGE = [
    ("piecewise", "gammas", [1.6, 3.0, 1000.0]),
    ("piecewise", "gammas", [1.6, 3.0, 237.0]),  # P overflows, but the enthalpy does not
    ("piecewise", "gammas", [1.6, 5000.0, 2.5]),
    ("piecewise", "pressure", 1e307),
    ("piecewise", "pressure", 1e-320),
    ("four_parameter", "gamma2", 5000.0),
    ("four_parameter", "gamma3", 1000.0),
    ("sound_speed", "pressure", 1e308),
]
CASES = OUT_OF_DOMAIN + INCONSISTENT + OUT_OF_FLOAT_RANGE


def build_eos(builder, **changes):
    build, parameters = BUILDERS[builder]
    return build(**parameters | changes)


@pytest.mark.parametrize(("builder", "name", "value"), CASES)
def test_one_invalid_eos_raises_and_names_the_parameter(builder, name, value):
    with pytest.raises(et.InputError, match=f"`{name}`"):
        build_eos(builder, **{name: value})


@pytest.mark.parametrize(("builder", "name", "value"), CASES)
def test_invalid_member_does_not_affect_the_others(builder, name, value):
    valid_value = BUILDERS[builder][1][name]
    batch = build_eos(builder, **{name: [valid_value, value, valid_value]})
    reference = build_eos(builder, **{name: [valid_value] * 2})
    assert batch.is_valid.tolist() == [True, False, True]
    assert not build_eos(builder, **{name: [value]}).is_valid.any()
    np.testing.assert_array_equal(batch[::2].segments, reference.segments)

    for solve in (et.solve_stars, et.solve_structure):
        stars = solve(batch, DENSITY, rtol=1e-4)
        assert (stars.status[1] == et.Status.INVALID_EOS).all() and np.isnan(stars.mass[1]).all()
        np.testing.assert_array_equal(stars.mass[::2], solve(reference, DENSITY, rtol=1e-4).mass)
    limits = batch.causal_limit, batch.max_density, batch.surface_density
    for values in (*batch.matter(DENSITY), *limits):
        assert np.isnan(values[1]).all() and not np.isnan(values[::2]).any()
    with pytest.raises(et.InputError, match="invalid member"):
        et.solve_profile(batch[1], 0.5)


@pytest.mark.parametrize(("builder", "name", "value"), OUT_OF_DOMAIN)
def test_invalid_value_shared_by_the_batch_raises(builder, name, value):
    other, valid_value = next(x for x in BUILDERS[builder][1].items() if x[0] != name)
    for shared in (value, [value]):
        with pytest.raises(et.InputError, match=f"`{name}`"):
            build_eos(builder, **{name: shared, other: [valid_value] * 3})


@pytest.mark.parametrize(
    ("builder", "changes", "message"),
    [
        ("four_parameter", {"log_p1": [34.4] * 2, "gamma1": [3] * 3}, "one length"),
        ("four_parameter", {"log_p1": [34.4] * 2, "max_density": 0.5}, "`max_density`"),
        ("piecewise", {"pressure": [1, 2], "max_density": np.nan}, "`max_density`"),
        ("piecewise", {"breaks": [0.1]}, "need 2 `breaks`"),
        ("piecewise", {"gammas": [[2, 2, 2], [2]]}, "`gammas`"),
        ("sound_speed", {"sound_speed_squared": [[0.2, 0.3]]}, "need 3 values"),
    ],
)
def test_invalid_shape_or_max_density_raises(builder, changes, message):
    with pytest.raises(et.InputError, match=message):
        build_eos(builder, **changes)


@pytest.mark.parametrize("grid", [[0.3, 0.2], [0.05, 0.2], [0.2, np.nan], [0.2, np.inf], [0.2]])
def test_invalid_density_grid_raises(grid):
    with pytest.raises(et.InputError, match="`density`"):
        et.sound_speed_eos(grid, [0.5], pressure=[2, 3])
