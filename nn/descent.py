"""The training loop of the paper's method: Adam for all members of an ensemble, compiled by XLA.

Members share nothing, so blocks of them descend on threads of their own, each within the cache.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from eos_tov.compiled import run_parallel
from eos_tov.progress import Progress

LATE_FRACTION = 0.8  # the loss is also noted this far through, to see whether it still falls
_MOMENTUM, _VARIANCE_DECAY, _EPSILON = 0.9, 0.999, 1e-7
_STEPS_PER_CALL = 25  # between two reports of progress


class Objective(NamedTuple):
    """What is minimized, and how."""

    loss: Callable[[list[tf.Tensor], Any], tf.Tensor]  # of the weights and the data, by member
    max_block_size: int
    kernels: Sequence[int] = ()  # which of the weights are held non-negative, and penalized
    penalty: float = 0.0  # times their squares. Only its gradient is formed, which is quicker


class _Block(NamedTuple):
    weights: list[tf.Variable]
    means: list[tf.Variable]
    squares: list[tf.Variable]
    steps: tf.Variable


def _take_adam_step(
    objective: Objective, block: _Block, data: Any, learning_rate: tf.Tensor
) -> tf.Tensor:
    """Gives the losses before the step."""
    with tf.GradientTape() as tape:
        loss = objective.loss(block.weights, data)
    gradients, steps = tape.gradient(loss, block.weights), block.steps.assign_add(1.0)
    rate = learning_rate * tf.sqrt(1 - _VARIANCE_DECAY**steps) / (1 - _MOMENTUM**steps)
    for index, gradient in enumerate(gradients):
        weights, mean, square = (group[index] for group in block[:3])
        if index in objective.kernels:
            gradient += 2 * objective.penalty * weights
        mean.assign_add((gradient - mean) * (1 - _MOMENTUM))
        square.assign_add((tf.square(gradient) - square) * (1 - _VARIANCE_DECAY))
        moved = weights - mean * rate / (tf.sqrt(square) + _EPSILON)
        weights.assign(tf.maximum(moved, 0.0) if index in objective.kernels else moved)
    return loss


def _run_steps(
    objective: Objective, block: _Block, data: Any, rates: tf.Tensor, steps: tf.Tensor
) -> tf.Tensor:
    """The first `steps` of `rates` in one call, since a call costs as much as a small step."""

    def body(step: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return step + 1, _take_adam_step(objective, block, data, rates[step])

    initial = tf.zeros(block.weights[0].shape[:1])
    return tf.while_loop(lambda step, _: step < steps, body, (0, initial))[1]


class BatchedAdam:
    """Weights and data are arrays, or nests of them, with a row for each member."""

    def __init__(self, objective: Objective, weights: list[np.ndarray], progress: Progress) -> None:
        self._members, self._progress = len(weights[0]), progress
        blocks = -(-self._members // objective.max_block_size)
        size = -(-self._members // blocks)
        # Repeats of the last member fill the last block, so that one compilation serves all.
        self._rows = np.minimum(np.arange(blocks * size), self._members - 1).reshape(blocks, size)

        def build_zeros() -> list[tf.Variable]:
            return [tf.Variable(tf.zeros((size, *x.shape[1:]))) for x in weights]

        self._blocks = [
            _Block(
                [tf.Variable(x[rows], dtype=tf.float32) for x in weights],
                build_zeros(),
                build_zeros(),
                tf.Variable(0.0),
            )
            for rows in self._rows
        ]
        self._run_steps = tf.function(
            partial(_run_steps, objective), jit_compile=True, autograph=False
        )

    def _concatenate_blocks(self, parts: list[Any]) -> Any:
        return tf.nest.map_structure(lambda *x: np.concatenate(x)[: self._members], *parts)

    @property
    def weights(self) -> list[np.ndarray]:
        return self._concatenate_blocks([block.weights for block in self._blocks])

    def run(self, learning_rates: np.ndarray, data: Any, stage: str) -> tuple[np.ndarray, ...]:
        """Take a step at each rate. Gives the losses late in the descent, and at its end."""
        block_data = [
            tf.nest.map_structure(lambda x, rows=rows: tf.constant(x[rows], tf.float32), data)
            for rows in self._rows
        ]
        outputs: list[Any] = [None] * len(block_data)
        done, total, losses = 0, len(learning_rates), []

        def build_arguments(i: int) -> tuple[Any, ...]:
            rates = learning_rates.take(done + np.arange(_STEPS_PER_CALL), mode="clip")
            return (
                self._blocks[i],
                block_data[i],
                tf.constant(rates, tf.float32),
                tf.constant(steps),
            )

        def run_blocks(first: int, last: int) -> None:
            for i in range(first, last):
                outputs[i] = self._run_steps(*build_arguments(i))

        self._progress(stage, 0, total)
        for stop in int(LATE_FRACTION * total) + 1, total:
            while done < stop:
                steps = min(stop - done, _STEPS_PER_CALL)
                if not done:  # traced here, before threads can race to do it
                    self._run_steps.get_concrete_function(*build_arguments(0))
                run_parallel(run_blocks, len(block_data), grain=1)
                done += steps
                self._progress(stage, done, total)
            losses.append(self._concatenate_blocks(outputs))
        return tuple(losses)
