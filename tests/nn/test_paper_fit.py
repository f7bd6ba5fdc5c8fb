import json
from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf
from typer.testing import CliRunner

import eos_tov as et
from eos_tov.cli.main import app
from eos_tov.methods.base import MemberStatus
from eos_tov.nn import paper_fit
from eos_tov.nn.descent import BatchedAdam, Objective
from eos_tov.nn.emulator import PAPER_EMULATOR
from eos_tov.nn.scaling import log_pressure_range
from eos_tov.observations.model import Observation, Observations
from eos_tov.priors.gridded import build_paper_eos
from eos_tov.progress import ignore_progress


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory, sly):
    """A fit through the command, of stars with skewed, correlated errors and a mass alone."""
    directory = tmp_path_factory.mktemp("paper")
    first, *rest = et.mock(sly, seed=1).rows
    first = first._replace(radius_err_plus=1.0, correlation=0.4)
    Observations((first, *rest, Observation("heavy", 2.15, 0.08, 0.1))).save(directory / "obs.csv")
    options = ["--method", "paper", "--members", "30", "--steps", "1500", "--out", str(directory)]
    outcome = CliRunner().invoke(app, ["fit", str(directory / "obs.csv"), *options])
    assert outcome.exit_code == 0 and "Gaussians" in outcome.stdout and "acausal" in outcome.stdout
    return directory


@pytest.fixture(scope="module")
def result(output_directory):
    return et.load_result(output_directory / "result.h5")


def test_the_eos_network_is_three_keras_convolutions_of_4353_weights():
    emulator, rng = et.load_emulator("wavenet"), np.random.default_rng(0)
    weights = paper_fit.draw_initial_weights(rng, 20, emulator)
    # Half of a He-normal kernel is cut to zero, and with it half of its variance of 2/64.
    assert weights[2].min() == 0 and np.mean(weights[2] ** 2) == pytest.approx(1 / 64, rel=0.03)
    weights[1::2] = [rng.normal(-0.1, 0.1, x.shape).astype(np.float32) for x in weights[1::2]]
    layers = [
        keras.layers.Conv1D(n, 1, activation=f) for n, f in [(64, "elu")] * 2 + [(1, "sigmoid")]
    ]
    network = keras.Sequential([keras.Input((32, 1)), *layers])
    network.set_weights([x[3, :, 0] if i % 2 else x[3].T[None] for i, x in enumerate(weights)])
    low, high = log_pressure_range(emulator.scaling)
    expected = low + (high - low) * network(np.linspace(0, 0.1, 32)[None, :, None])[0, :, 0]
    actual = paper_fit.compute_log_pressure([tf.constant(x) for x in weights], emulator)[3]
    np.testing.assert_allclose(actual, expected, atol=1e-4)
    assert network.count_params() == 4353


def test_the_schedule_is_the_papers():
    expected = [1e-3] * 1000 + [5e-3] * 1000 + [3e-3] * 1500 + [1e-4] * 1600 + [3e-5] * 2000
    assert paper_fit.build_learning_rates(7100).tolist() == expected
    assert paper_fit.build_learning_rates(710).tolist() == expected[::10]


def test_the_loop_is_keras_adam_with_a_constraint_and_a_penalty_in_any_blocks():
    start, target = np.random.default_rng(0).standard_normal((2, 7, 3)).astype(np.float32)
    rates = np.linspace(0.1, 0.01, 40)[:, None]

    def loss(weights, data):
        return tf.reduce_sum((weights[0] - data) ** 4, axis=1)

    optimizer = BatchedAdam(
        Objective(loss, max_block_size=3, kernels=[0], penalty=0.05), [start], ignore_progress
    )
    optimizer.run(rates[:, 0], target, "")
    weights, adam = keras.Variable(start), keras.optimizers.Adam()
    for (adam.learning_rate,) in rates:
        adam.apply([4 * (weights - target) ** 3 + 0.1 * weights], [weights])
        weights.assign(tf.maximum(weights, 0))
    np.testing.assert_allclose(optimizer.weights[0], weights, atol=1e-5)


@pytest.mark.parametrize(("crust", "tolerance"), [("SLy", 0.03), ("DD2", 0.02), ("PS", 0.12)])
def test_grid_pressures_give_back_the_stars_on_their_own_crust(crust, tolerance):
    drawn = et.draw_eos("paper", 20, crust=crust)
    density = 2e14 / 1.66e15 * np.geomspace(1, 7.4, 32)
    density = np.minimum(density, drawn.max_density[0])
    rebuilt = build_paper_eos(density, drawn.pressure(density))
    assert rebuilt.pressure(0.05) == pytest.approx(drawn.pressure(0.05))
    true, actual = (et.solve_stars(eos, density) for eos in (drawn, rebuilt))
    assert np.abs(actual.radius - true.radius)[true.mass > 1.2].max() < tolerance


def test_the_fit_finds_the_radius_and_rejects_what_is_acausal(result):
    summary, members = result.summary(), result.all_members
    assert summary["radius_1p4_km"]["median"] == pytest.approx(11.706, abs=0.4)
    assert (np.diff(members.pressure) > 0).all()
    slope = (np.diff(members.pressure) / np.diff(members.energy_density)).max(axis=1)
    rejected = members.status == MemberStatus.ACAUSAL
    assert rejected[slope > 1].all() and not rejected[slope < 0.95].any()
    assert 0 < rejected.sum() == summary["members"]["acausal"]


def test_its_figures_are_the_exact_solvers_with_gaussians_beside_them(output_directory, result):
    summary = json.loads((output_directory / "summary.json").read_text())
    radius = et.solve_family(result.eos, rtol=1e-7).at_mass(1.4, twin=0).radius
    lower = np.quantile(radius, 0.025, method="weibull")
    assert summary["radius_1p4_km"]["lower"] == pytest.approx(lower, abs=1e-4)
    upper = radius.mean() + 2 * radius.std()
    assert summary["gaussian"]["radius_1p4_km"]["upper"] == pytest.approx(upper, abs=1e-4)
    band = np.genfromtxt(output_directory / "radius_band.csv", delimiter=",", names=True)
    (row,) = band[np.isclose(band["mass_msun"], 1.4)]
    assert row["radius_km_gaussian_upper"] == pytest.approx(upper, abs=2e-3)
    row = np.genfromtxt(output_directory / "star_ellipses.csv", delimiter=",", names=True)[-10]
    stars = et.solve_stars(result.eos, row["central_density_fm3"], rtol=1e-7)
    correlation = np.corrcoef(stars.mass.ravel(), stars.radius.ravel())[0, 1]
    assert row["correlation"] == pytest.approx(correlation, abs=1e-3)
    assert row["mass_msun_sigma"] == pytest.approx(stars.mass.std(), rel=1e-3)


@pytest.mark.parametrize(
    ("causal", "status"), [(10, "ok"), (4, "too_few_causal"), (0, "too_few_causal")]
)
def test_rejection_fails_a_fit_only_when_next_to_nothing_is_left(result, causal, status):
    codes = np.where(np.arange(30) < causal, MemberStatus.CONVERGED, MemberStatus.ACAUSAL)
    changed = replace(result, all_members=replace(result.all_members, status=codes))
    summary = changed.summary()
    assert summary["status"] == status and f"{30 - causal} of 30" in summary["warnings"][0]
    assert (summary["gaussian"]["max_mass_msun"] is None) == (status != "ok")


def test_what_does_not_suit_the_method_is_refused(example):
    with pytest.raises(et.InputError, match='method="paper"'):
        et.fit(example, emulator=PAPER_EMULATOR)
    with pytest.raises(et.InputError, match="prior paper"):
        et.fit(example, method="paper", emulator=PAPER_EMULATOR.with_name("default.keras"))
    with pytest.raises(et.InputError, match="masses alone"):
        et.fit(Observations((Observation("A", 2.0, 0.1, 0.1),)), method="paper")


def test_a_data_set_in_a_batch_fits_as_it_does_alone(example, example_fit):
    observed = et.load_observations(example)
    wider = [row._replace(radius=row.radius and row.radius + 1.5) for row in observed.rows]
    other, same = et.fit_batch(
        [Observations(tuple(wider)), observed], [5, 0], members=200, steps=400
    )
    alone, levels = example_fit.all_members, [0.1, 0.5, 0.9]
    alone = alone.radius_1p4
    np.testing.assert_allclose(
        *(np.quantile(x, levels) for x in (same.members.radius_1p4, alone)), atol=0.25
    )
    assert np.median(other.members.radius_1p4) > np.median(alone) + 0.7
    with pytest.raises(et.InputError, match="equal numbers"):
        et.fit_batch([observed, Observations(observed.rows[1:])], [0, 1])
