from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import eos_tov as et
from eos_tov.results.quantities import resolve_quantities

STORED = Path(__file__).parents[2] / "stored"


@pytest.mark.parametrize("name", ["2-posterior", "3"])
def test_derived_quantities_match_the_single_eos_solver(name):
    result = et.load_result(STORED / f"result-{name}.h5")
    for index in (0, 77, 150):
        eos = result.eos[index]
        family = et.solve_family(eos)
        heaviest, star = family.max_mass_star, family.at_mass(1.338)
        center = eos.matter(heaviest.central_density)
        scan = eos.matter(np.geomspace(0.05, heaviest.central_density, 200_000))
        expected = {
            "radius_1p338": star.radius,
            "lambda_1.338": star.tidal_deformability,
            "central_density_1p338_nsat": star.central_density / 0.16,
            "moment_of_inertia_1p338": et.solve_structure(
                eos, star.central_density
            ).moment_of_inertia,
            "radius_0p4_km": family.at_mass(0.4).radius,
            "pressure_4p5nsat": eos.pressure(0.72),
            "trace_anomaly_4nsat": 1 / 3 - eos.pressure(0.64) / eos.energy_density(0.64),
            "max_mass_radius": heaviest.radius,
            "max_mass_central_density": heaviest.central_density / 0.16,
            "max_mass_central_pressure": center.pressure,
            "max_mass_trace_anomaly": 1 / 3 - center.pressure / center.energy_density,
            "peak_sound_speed_squared": scan.sound_speed_squared.max(),
        }
        actual = [x.values[index] for x in resolve_quantities(result, expected)]
        assert dict(zip(expected, actual, strict=True)) == pytest.approx(
            {key: float(x) for key, x in expected.items()}, rel=1e-3, abs=2e-4
        )


def test_parameters_and_missing_stars():
    result = et.load_result(STORED / "result-3.h5")
    bag = et.resolve_quantity(result, "bag_constant")
    assert bag.label.startswith("bag_constant (") and (bag.values > 0).all()
    has_star = np.isfinite(et.resolve_quantity(result, "radius_2p8").values)
    assert 0 < has_star.mean() < 1 and (has_star == (result.members.max_mass > 2.8)).all()


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("radius", "unknown quantity 'radius'.*radius_1p4.*bag_constant"),
        ("radius_1p4_msun", "unknown quantity"),
        ("radius_0p1", "at least 0.2"),
        ("pressure_0nsat", "positive"),
        (1.4, "a quantity is a name"),
    ],
)
def test_invalid_keys_are_refused(key, message):
    with pytest.raises(et.InputError, match=message):
        et.resolve_quantity(et.load_result(STORED / "result-3.h5"), key)


def test_nearest_stars_of_old_formats_never_become_posterior_draws(tmp_path):
    old = et.load_result(STORED / "result-3.h5")
    old.save(tmp_path / "old.h5")
    reopened = et.load_result(tmp_path / "old.h5")
    assert not reopened.has_source_draws and np.isnan(reopened.members.source_companion_mass).all()
    members = replace(old.all_members, source_companion_mass=old.members.source_mass / 2)
    replace(old, all_members=members, has_source_draws=True).save(tmp_path / "new.h5")
    reopened = et.load_result(tmp_path / "new.h5")
    assert reopened.has_source_draws
    np.testing.assert_equal(reopened.members.source_companion_mass, members.source_companion_mass)
