"""The recurrence of an LSTM, with its gradient written out.

Automatic differentiation of a loop stores every intermediate value and forms the weights' gradient
point by point. This keeps only the gates and the cells, and forms that gradient in one product.
"""

from typing import Any

import tensorflow as tf


def _shift_by_one(sequence: tf.Tensor) -> tf.Tensor:
    return tf.pad(sequence[:-1], ((1, 0), (0, 0), (0, 0)))


@tf.custom_gradient
def run_lstm_recurrence(
    gate_inputs: tf.Tensor, recurrent_kernel: tf.Tensor
) -> tuple[tf.Tensor, Any]:
    """The outputs h, from the input's contribution to the gates, (points, batch, 4 units).

    With gates (i, f, g, o) in Keras's order: c = f c' + i g, and h = o tanh c.
    """
    units = recurrent_kernel.shape[0]
    # sigmoid x = (1 + tanh(x/2))/2, so one tanh serves all four gates.
    half = tf.repeat([0.5, 0.5, 1.0, 0.5], units)

    def step_forward(state: tuple[tf.Tensor, ...], gate_input: tf.Tensor) -> tuple[tf.Tensor, ...]:
        gates = tf.tanh((gate_input + state[0] @ recurrent_kernel) * half) * half + (1 - half)
        i, f, g, o = tf.split(gates, 4, axis=-1)
        cell = f * state[1] + i * g
        return o * tf.tanh(cell), cell, gates

    zero_gates = tf.zeros_like(gate_inputs[0])
    zero_state = zero_gates[:, :units]
    outputs, cells, gates = tf.scan(step_forward, gate_inputs, (zero_state, zero_state, zero_gates))

    def compute_gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        transposed = tf.transpose(recurrent_kernel)

        def step_backward(
            carry: tuple[tf.Tensor, ...], current: tuple[tf.Tensor, ...]
        ) -> tuple[tf.Tensor, ...]:
            upstream_gradient, gate, cell, previous_cell = current
            i, f, g, o = tf.split(gate, 4, axis=-1)
            tanh_cell = tf.tanh(cell)
            output_gradient = upstream_gradient + carry[0] @ transposed
            cell_gradient = carry[1] + output_gradient * o * (1 - tanh_cell * tanh_cell)
            gate_gradients = [
                cell_gradient * g * i * (1 - i),
                cell_gradient * previous_cell * f * (1 - f),
                cell_gradient * i * (1 - g * g),
                output_gradient * tanh_cell * o * (1 - o),
            ]
            return tf.concat(gate_gradients, axis=-1), cell_gradient * f

        stored = (upstream, gates, cells, _shift_by_one(cells))
        input_gradient, _ = tf.scan(step_backward, stored, (zero_gates, zero_state), reverse=True)
        flat = (
            tf.reshape(outputs[:-1], (-1, units)),
            tf.reshape(input_gradient[1:], (-1, 4 * units)),
        )
        return input_gradient, tf.matmul(*flat, transpose_a=True)

    return outputs, compute_gradient
