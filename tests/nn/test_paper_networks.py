import keras
import numpy as np
import pytest
import tensorflow as tf

import eos_tov as et
from eos_tov.bench.emulator import measure_accuracy
from eos_tov.nn.architectures import build_network
from eos_tov.nn.emulator import PAPER_EMULATOR


@pytest.fixture(scope="module")
def wavenet():
    return et.load_emulator("wavenet")


# Soma et al. (2022), Appendix A and Table 5.
@pytest.mark.parametrize(
    ("name", "counts", "initializer", "penalty"),
    [
        ("fcn", (23_936, 70_304), keras.initializers.HeNormal, 1e-7),
        ("cnn", (58_912, 170_176), keras.initializers.HeNormal, 1e-6),
        ("lstm", (74_904, 347_416), keras.initializers.GlorotUniform, 1e-7),
        ("wavenet", (18_882, 296_706), keras.initializers.GlorotUniform, 1e-7),
    ],
)
def test_networks_match_the_paper(name, counts, initializer, penalty):
    for points, count in zip((32, 128), counts, strict=True):
        network, _ = build_network(name, points)
        assert (network.count_params(), network.output_shape) == (count, (None, points, 2))
    assert all(isinstance(x.kernel_initializer, initializer) for x in network.layers if x.weights)
    squares = sum(np.sum(w.numpy() ** 2) for w in network.weights if w.name == "kernel")
    assert float(sum(network.losses)) == pytest.approx(penalty * squares, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "points"), [("fcn", 32), ("cnn", 32), ("lstm", 32), ("wavenet", 32), ("wavenet", 128)]
)
def test_fast_layers_match_keras_in_values_and_gradients(name, points):
    network, forward = build_network(name, points, seed=1)
    rng = np.random.default_rng(0)
    network.set_weights([w + 0.02 * rng.standard_normal(w.shape) for w in network.get_weights()])
    x = tf.constant(rng.random((3, points, 1)), tf.float32)
    direction, actual = rng.standard_normal((3, points, 2)), []
    for function in (network, forward):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
            total = tf.reduce_sum(y * direction)
        actual.append([y, *tape.gradient(total, [x, *network.trainable_variables])])
    for slow, fast in zip(*actual, strict=True):
        np.testing.assert_allclose(fast, slow, atol=1e-4 * np.abs(slow).max())


def test_the_shipped_wavenet_on_unseen_eos(wavenet):
    errors = measure_accuracy(wavenet, 512, 11)
    assert errors["radius_rms_km"] < 0.03 and errors["mass_rms_msun"] < 0.006


def test_plain_keras_with_the_documented_scaling_matches_predict(wavenet):
    pressure = et.draw_eos("paper", 512).pressure(wavenet.density)
    low, high = wavenet.scaling.input_low[0], wavenet.scaling.input_high[31]
    scaled = keras.saving.load_model(PAPER_EMULATOR)(
        (np.log(pressure[..., None]) - low) / (high - low)
    )
    predicted = wavenet.predict(pressure)
    np.testing.assert_allclose(predicted.mass, 4 * scaled[..., 0], atol=1e-4)
    np.testing.assert_allclose(predicted.radius, 30 * scaled[..., 1], atol=1e-3)
    assert predicted.tidal_deformability is None


def test_a_first_pressure_between_the_three_crusts_is_outside_the_domain(wavenet):
    stiff = et.draw_eos("paper", 512, crust="PS", seed=3).pressure(wavenet.density)
    assert wavenet.predict(stiff).in_domain.mean() > 0.9  # the softest fail the mass cut
    assert not wavenet.predict(0.8 * stiff).in_domain.any()


@pytest.mark.parametrize(("path", "prior"), [("wavenet", "paper"), (None, "smooth")])
def test_gradients_match_finite_differences(path, prior):
    emulator = et.load_emulator(path)
    pressure = et.draw_eos(prior, 2, seed=2).pressure(emulator.density)
    gradients, step = emulator.gradients(pressure), 2e-3
    perturbed = pressure[1] * (1 + step * np.concatenate([np.eye(32), -np.eye(32)]))
    for derivative, values in zip(gradients[:3], emulator.predict(perturbed)[:3], strict=True):
        if values is not None:
            expected = (values[:32] - values[32:]).T[12:] / (2 * step)
            actual = derivative[1, 12:] * pressure[1]
            np.testing.assert_allclose(actual, expected, atol=0.02 * np.abs(expected).max())
    assert gradients.in_domain.tolist() == [True, True]
