"""The four emulators of Soma et al. (2022), Appendix A, as stock Keras layers.

Each takes (points, 1) scaled pressures, and gives (points, 2) scaled masses and radii.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from eos_tov.nn.keras_backend import keras

initializers, layers, L2 = keras.initializers, keras.layers, keras.regularizers.L2

type SeedGenerator = keras.random.SeedGenerator

# Widths of the hidden layers, by the number of grid points.
_FCN_WIDTHS = {32: (32, 64, 128, 64, 32), 128: (128, 64, 32, 64, 128)}
_LSTM_WIDTHS = {32: (32, 64, 64, 32), 128: (128, 64, 128, 128)}
_DILATIONS = (1, 2, 4, 8, 16, 32, 16, 32, 64)


class LayerStack(NamedTuple):
    """Layers in order. `skips` maps an index to the earlier layer whose output is added there."""

    layers: Sequence[Any]
    skips: dict[int, int]

    def __call__(self, x: Any) -> Any:
        outputs: list[Any] = []
        for index, layer in enumerate(self.layers):
            x = layer(x)
            if index in self.skips:
                x = x + outputs[self.skips[index]]
            outputs.append(x)
        return x


def _make_he_options(penalty: float, seeds: SeedGenerator) -> dict[str, Any]:
    return {"kernel_initializer": initializers.HeNormal(seeds), "kernel_regularizer": L2(penalty)}


def _make_glorot_options(seeds: SeedGenerator) -> dict[str, Any]:
    return {"kernel_initializer": initializers.GlorotUniform(seeds), "kernel_regularizer": L2(1e-7)}


def _build_dense_head(
    widths: Sequence[int], points: int, kernel_options: dict[str, Any]
) -> list[Any]:
    return [
        layers.Flatten(),
        *(layers.Dense(width, "elu", **kernel_options) for width in widths),
        layers.Dense(2 * points, "sigmoid", **kernel_options),
        layers.Reshape((points, 2)),
    ]


def build_fcn(points: int, seeds: SeedGenerator) -> LayerStack:
    return LayerStack(
        _build_dense_head(_FCN_WIDTHS[points], points, _make_he_options(1e-7, seeds)), {4: 2, 5: 1}
    )


def build_cnn(points: int, seeds: SeedGenerator) -> LayerStack:
    kernel_options = _make_he_options(1e-6, seeds)
    convolutions = [
        layers.Conv1D(width, 3, 1 + index % 2, "same", activation="elu", **kernel_options)
        for index, width in enumerate((points, 64, 64, 64, 64, 32, 32))
    ]
    return LayerStack(
        convolutions + _build_dense_head([points], points, kernel_options), {2: 1, 4: 3, 6: 5}
    )


def build_lstm(points: int, seeds: SeedGenerator) -> LayerStack:
    recurrent = {"recurrent_initializer": initializers.Orthogonal(seed=seeds)}
    stacked = [
        layers.LSTM(width, return_sequences=True, **recurrent, **_make_glorot_options(seeds))
        for width in (*_LSTM_WIDTHS[points], 2)
    ]
    return LayerStack(stacked, {3: 0})


def build_wavenet(points: int, seeds: SeedGenerator) -> LayerStack:
    """One layer more than the paper's Table 4 lists, to match the weight counts of Table 5."""
    kernel_options = _make_glorot_options(seeds)
    causal = [
        layers.Conv1D(
            points, 2, 1, "causal", dilation_rate=dilation, activation="elu", **kernel_options
        )
        for dilation in (1, *_DILATIONS)
    ]
    return LayerStack([*causal, layers.Conv1D(2, 1, activation="sigmoid", **kernel_options)], {})
