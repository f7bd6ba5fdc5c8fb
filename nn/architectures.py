"""The networks that can serve as an emulator, and how each is trained."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from eos_tov.nn import paper_networks, star_mlp
from eos_tov.nn.fast_layers import TensorFunction, build_fast_layer, swap_layout
from eos_tov.nn.keras_backend import keras
from eos_tov.nn.moment_scaling import MomentScaling
from eos_tov.nn.paper_networks import LayerStack, SeedGenerator
from eos_tov.nn.scaling import LogScaling, UnitScaling

_BLOCK_COUNT = 3


def _build_residual_mlp(
    points: int, seeds: SeedGenerator, width: int = 64
) -> tuple[keras.Model, TensorFunction]:
    def build_dense(
        units: int, gain: float, name: str, activation: str | None = None
    ) -> keras.Layer:
        initializer = keras.initializers.VarianceScaling(gain, seed=seeds)
        return keras.layers.Dense(units, activation, kernel_initializer=initializer, name=name)

    features = keras.Input((2 * points - 1,))
    residual = build_dense(width, 1.0, "embed")(features)
    for block in range(_BLOCK_COUNT):
        hidden = build_dense(width, 1.0, f"mix_{block}", "silu")(residual)
        residual = keras.layers.Add()(
            [residual, build_dense(width, 0.1, f"update_{block}")(hidden)]
        )
    model = keras.Model(features, build_dense(3 * points, 0.01, "read_out")(residual))
    return model, model


def _build_star_mlp(_points: int, seeds: SeedGenerator) -> tuple[keras.Model, TensorFunction]:
    features = hidden = keras.Input(star_mlp.WIDTHS[:1])
    for units in star_mlp.WIDTHS[1:-1]:
        initializer = keras.initializers.VarianceScaling(0.3, seed=seeds)
        hidden = keras.layers.Dense(units, "silu", kernel_initializer=initializer)(hidden)
    model = keras.Model(features, keras.layers.Dense(3, kernel_initializer="zeros")(hidden))
    return model, partial(star_mlp.apply_mlp, model.weights)


def _build_stacked(
    build_layers: Callable[[int, SeedGenerator], LayerStack], points: int, seeds: SeedGenerator
) -> tuple[keras.Model, TensorFunction]:
    stack, pressures = build_layers(points, seeds), keras.Input((points, 1))
    fast_stack = stack._replace(layers=[build_fast_layer(layer) for layer in stack.layers])
    return keras.Model(pressures, stack(pressures)), lambda x: swap_layout(
        fast_stack(swap_layout(x))
    )


class Architecture(NamedTuple):
    # From the number of grid points: the Keras model, and the fastest way to evaluate it.
    build: Callable[[int, SeedGenerator], tuple[keras.Model, TensorFunction]]
    batch_stars: int  # EoSs in a batch, times grid points
    scaling: type[MomentScaling | LogScaling | UnitScaling] = UnitScaling


ARCHITECTURES = {
    star_mlp.ARCHITECTURE: Architecture(_build_star_mlp, 8192, MomentScaling),
    "resmlp": Architecture(_build_residual_mlp, 32_768, LogScaling),
    "fcn": Architecture(partial(_build_stacked, paper_networks.build_fcn), 65_536),
    "cnn": Architecture(partial(_build_stacked, paper_networks.build_cnn), 8192),
    "lstm": Architecture(partial(_build_stacked, paper_networks.build_lstm), 2048),
    "wavenet": Architecture(partial(_build_stacked, paper_networks.build_wavenet), 4096),
}


def build_network(name: str, points: int, seed: int = 0) -> tuple[keras.Model, TensorFunction]:
    return ARCHITECTURES[name].build(points, keras.random.SeedGenerator(seed % 2**31))


def build_format_1_network(points: int) -> tuple[keras.Model, TensorFunction]:
    return _build_residual_mlp(points, keras.random.SeedGenerator(0), width=96)
