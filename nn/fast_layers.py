"""Keras layers evaluated as plain matrix products, with the layers' own weights.

XLA on a CPU is slow at convolutions. Here a sequence is laid out as (points, batch, channels), so
that a shift along the grid moves one block of memory.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import tensorflow as tf

from eos_tov.nn.keras_backend import keras
from eos_tov.nn.recurrence import run_lstm_recurrence

TensorFunction = Callable[[tf.Tensor], tf.Tensor]


@tf.custom_gradient
def elu(x: tf.Tensor) -> tuple[tf.Tensor, TensorFunction]:
    """Without expm1, which is slow, and with the derivative computed from the output."""
    y = tf.maximum(x, tf.exp(tf.minimum(x, 0.0)) - 1.0)
    return y, lambda upstream: upstream * tf.minimum(y + 1.0, 1.0)


def swap_layout(x: tf.Tensor) -> tf.Tensor:
    """Between Keras's (batch, points, channels) and (points, batch, channels)."""
    return tf.transpose(x, (1, 0, 2)) if x.shape.rank == 3 else x


def _apply_affine(x: tf.Tensor, matrix: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    flat = tf.reshape(x, (-1, matrix.shape[0])) @ matrix + bias
    return tf.reshape(flat, (x.shape[0], -1, matrix.shape[1]))


def _apply_activation(layer: Any, x: tf.Tensor) -> tf.Tensor:
    return elu(x) if layer.activation is keras.activations.elu else layer.activation(x)


def _apply_convolution(layer: Any, x: tf.Tensor) -> tf.Tensor:
    """One product, of concatenated shifted copies. Taps that cover only padding are omitted."""
    (size,), (stride,), (dilation,) = layer.kernel_size, layer.strides, layer.dilation_rate
    points, kernel_extent = x.shape[0], (size - 1) * dilation
    span = (points - 1) // stride * stride + 1  # from the first output's point to the last's
    padding = kernel_extent if layer.padding == "causal" else (span + kernel_extent - points) // 2
    shifted, matrices = [], []
    for tap, matrix in enumerate(tf.unstack(layer.kernel.value)):
        start = tap * dilation - padding
        if start + span > 0:
            margins = max(0, -start), max(0, start + span - points)
            window = x[max(0, start) : start + span]
            shifted.append(tf.pad(window, (margins, (0, 0), (0, 0)))[::stride])
            matrices.append(matrix)
    return _apply_activation(
        layer, _apply_affine(tf.concat(shifted, -1), tf.concat(matrices, 0), layer.bias.value)
    )


def _apply_dense(layer: Any, x: tf.Tensor) -> tf.Tensor:
    return _apply_activation(layer, x @ layer.kernel.value + layer.bias.value)


def _apply_lstm(layer: Any, x: tf.Tensor) -> tf.Tensor:
    cell = layer.cell
    gate_inputs = _apply_affine(x, cell.kernel.value, cell.bias.value)
    return run_lstm_recurrence(gate_inputs, tf.convert_to_tensor(cell.recurrent_kernel.value))


def build_fast_layer(layer: keras.Layer) -> TensorFunction:
    """The layer's function, in the (points, batch, channels) layout."""
    implementations = {
        keras.layers.Conv1D: _apply_convolution,
        keras.layers.Dense: _apply_dense,
        keras.layers.LSTM: _apply_lstm,
    }
    if type(layer) in implementations:
        return partial(implementations[type(layer)], layer)
    return lambda x: swap_layout(layer(swap_layout(x)))
