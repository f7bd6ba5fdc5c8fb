import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import eos_tov as et
from eos_tov.bench.emulator import measure_accuracy, measure_gradient_errors
from eos_tov.eos.built_in import NAMES
from eos_tov.eos.stacking import stack_eos
from eos_tov.nn.emulator import DEFAULT_EMULATOR
from eos_tov.nn.moments import MOMENTS, describe_eos
from eos_tov.solver.stability import find_stable_intervals, find_stable_stars

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def emulator():
    return replace(et.load_emulator(), uses_xla=False)


@pytest.mark.parametrize(
    ("prior", "whole_eos"),
    [("smooth", False), ("polytrope", False), ("mixed", False), ("wide", True), ("spectral", True)],
)
def test_the_shipped_emulator_on_unseen_eos(emulator, prior, whole_eos):
    errors = measure_accuracy(emulator, 500, 11, prior, whole_eos=whole_eos)
    assert errors["radius_rms_km"] < 0.002 and errors["radius_p99_km"] < 0.01
    assert errors["mass_rms_msun"] < 0.001 and errors["lambda_rms_relative"] < 0.004


def test_every_built_in_eos_whatever_its_crust_and_its_end(emulator):
    eos = stack_eos([et.load_eos(name) for name in NAMES])
    exact, predicted = et.solve_stars(eos, emulator.density, rtol=1e-6), emulator.predict(eos)
    counted = find_stable_stars(find_stable_intervals(exact, 1e-6)) & (exact.mass > 1)
    assert (
        predicted.in_domain.all() and np.abs(predicted.radius - exact.radius)[counted].max() < 0.01
    )
    has_ended = emulator.density > eos.max_density[:, None]
    assert has_ended.any() and (np.isnan(predicted.mass) == has_ended).all()


@pytest.mark.parametrize("name", [None, STORED / "emulator-2-residual.keras"])
def test_pressures_may_end_early(name):
    emulator = replace(et.load_emulator(name), uses_xla=False)
    pressure = np.repeat(et.load_eos("SLy-pp").pressure(emulator.density)[None], 3, axis=0)
    pressure[1, 22:] = pressure[2] = np.nan
    (whole, short, empty), in_domain = emulator.predict(pressure)[1::2]
    np.testing.assert_allclose(short[8:22], whole[8:22], atol=0.02 if name else 1e-5)
    assert np.isnan(short[22:]).all() and np.isnan(empty).all()
    assert in_domain.tolist() == [True, True, False]
    assert np.isfinite(emulator.gradients(pressure).radius[1, :22]).all()


def test_moments_match_direct_quadrature():
    """For P = K n^2, with the pressure as a function of h in closed form."""
    eos = et.piecewise_polytrope([2.0], pressure=4.0, density=0.16)
    top = np.log1p(eos.segments[0, 1] * 0.16 / eos.max_density)
    x = np.linspace(0, 1, 20_001)
    shape = (np.expm1(x * top) / np.expm1(top)) ** 2
    expected = [np.trapezoid(shape * x ** (k - 1), x) for k in (1, 2, 4, 8, 16)]
    crust = describe_eos(eos, np.array([0.16]))[1].crust
    np.testing.assert_allclose(crust[0, MOMENTS:], expected, rtol=1e-4)


@pytest.mark.parametrize("prior", ["smooth", "polytrope"])
def test_gradients_match_the_solver_entry_by_entry(emulator, prior):
    errors = measure_gradient_errors(emulator, 5, prior)
    assert errors["emulator"]["entries"] < 0.04 and errors["solver"]["entries"] < 0.002


def test_gradients_are_those_of_the_predictions(emulator):
    pressure = et.draw_eos("smooth", 2, seed=4).pressure(emulator.density)
    shift = 2e-3 * pressure * np.cos(np.arange(32))
    above, below = (emulator.predict(pressure + x * shift) for x in (1, -1))
    for slopes, high, low in zip(emulator.gradients(pressure)[:3], above, below, strict=False):
        change = np.matvec(slopes, shift) / high
        np.testing.assert_allclose(change, (high - low) / (2 * high), atol=3e-5)


def test_xla_gives_what_eager_execution_does(emulator):
    compiled, eos = et.load_emulator(), et.draw_eos("smooth", 3)
    for method in "predict", "gradients":
        actual, expected = (getattr(x, method)(eos).radius for x in (compiled, emulator))
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)


def test_inputs_outside_the_training_domain_are_flagged(emulator, sly):
    pressure = et.draw_eos("smooth", 1).pressure(emulator.density)[0]
    flags = emulator.predict([pressure, 100 * pressure, pressure[::-1]]).in_domain
    assert flags.tolist() == [True, False, False]


def test_matter_unlike_the_training_set_is_flagged(emulator):
    assert not emulator.predict(et.build_quark_eos(60)).in_domain.any()


def test_format_3_opens_and_is_a_plain_keras_archive():
    from eos_tov.nn.keras_backend import keras

    stored, eos = (
        replace(et.load_emulator(STORED / "emulator-3.keras"), uses_xla=False),
        et.draw_eos("smooth", 20),
    )
    stars = et.solve_stars(eos, stored.density)
    assert np.median(np.abs(stored.predict(eos).radius - stars.radius)[stars.mass > 1]) < 0.002
    inputs = np.random.default_rng(0).standard_normal((5, 6), np.float32)
    expected = keras.saving.load_model(STORED / "emulator-3.keras")(inputs)
    np.testing.assert_allclose(np.transpose(stored.forward(inputs.T)), expected, atol=1e-4)
    assert stored.record["format_version"] == 3


@pytest.mark.parametrize(
    ("architecture", "count", "limit"), [(None, 4000, 0.02), ("resmlp", 12_000, 0.1)]
)
def test_training_converges_and_the_file_round_trips(tmp_path, architecture, count, limit):
    et.build_dataset(tmp_path / "d.h5", count, prior="polytrope")
    trained = et.train(
        tmp_path / "d.h5", tmp_path / "e.keras", architecture=architecture, epochs=30
    )
    assert trained.record["held_out_errors"]["radius_rms_km"] < limit
    pressure = et.load_dataset(tmp_path / "d.h5", slice(5)).pressure
    loaded = replace(et.load_emulator(tmp_path / "e.keras"), uses_xla=False)
    trained = replace(trained, uses_xla=False)
    np.testing.assert_array_equal(loaded.predict(pressure).radius, trained.predict(pressure).radius)


def test_layer_config_in_the_archive_is_ignored(emulator, tmp_path):
    with (
        zipfile.ZipFile(DEFAULT_EMULATOR) as old,
        zipfile.ZipFile(tmp_path / "e.keras", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, "not even JSON" if name == "config.json" else old.read(name))
    loaded = et.load_emulator(tmp_path / "e.keras")
    np.testing.assert_array_equal(loaded.network.weights[0], emulator.network.weights[0])


def test_foreign_file_raises(example):
    with pytest.raises(et.InputError, match="not an emulator"):
        et.load_emulator(example)
