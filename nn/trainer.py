"""The steps of an emulator's training: their schedule, the loss curve, and checkpoints."""

import math
import time
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf

from eos_tov.errors import EosTovError
from eos_tov.nn.checkpoint import TrainingState, restore_checkpoint, write_checkpoint
from eos_tov.nn.prediction import Emulator
from eos_tov.nn.scaling import Examples
from eos_tov.nn.soap import Soap
from eos_tov.nn.stream import BatchStream
from eos_tov.progress import Progress

CHECKPOINT_SECONDS = 15.0
DIVERGENCE_MESSAGE = (
    "training diverged, and nothing was saved. Try another `seed`, with `force=True`."
)
_LEARNING_RATE = 1e-2
_WARM_UP_STEPS = 200  # or a fiftieth of all the steps, if that is known to be fewer
_CURVE_POINTS = 40
_PROGRESS_TICKS = 1000


class Budget(NamedTuple):
    """Training ends at whichever limit is reached first. None sets no limit."""

    epochs: int | None
    minutes: float | None


class Trainer:
    def __init__(
        self, emulator: Emulator, stream: BatchStream, held_out: Examples, start_time: float
    ) -> None:
        self.emulator, self.start_time = emulator, start_time
        self.stream, self.held_out = stream, held_out
        self.optimizer = Soap(emulator.network.trainable_variables)
        self.history: dict[str, list[float]] = {"epoch": [], "training": [], "held_out": []}
        # Updated inside the compiled step, so that an interrupt leaves them consistent.
        self._steps = tf.Variable(0, dtype=tf.int64)
        self._loss_accumulator = tf.Variable([0.0, 0.0])  # the sum and count of unrecorded losses
        self._variables = [
            *emulator.network.trainable_variables,
            *self.optimizer.variables,
            self._steps,
            self._loss_accumulator,
        ]
        self._compiled_loss = tf.function(
            self._compute_data_loss, jit_compile=True, autograph=False
        )

    @property
    def steps(self) -> int:
        return int(self._steps)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.start_time

    def _compute_data_loss(
        self, inputs: tf.Tensor, targets: tf.Tensor, weights: tf.Tensor
    ) -> tf.Tensor:
        return self.emulator.scaling.compute_loss(
            self.emulator.forward, Examples(inputs, targets, weights)
        )

    def _train_step(self, rate: tf.Tensor, *batch: tf.Tensor) -> None:
        network, self.optimizer.learning_rate = self.emulator.network, rate
        with tf.GradientTape() as tape:
            data_loss = self._compute_data_loss(*batch)
            total_loss = data_loss + sum(network.losses)
        weights = network.trainable_variables
        self.optimizer.apply_gradients(tape.gradient(total_loss, weights), weights)
        self._steps.assign_add(1)
        self._loss_accumulator.assign_add([data_loss, 1.0])

    def _record_losses(self) -> None:
        total, count = self._loss_accumulator.numpy().tolist()
        if not math.isfinite(total):
            raise EosTovError(DIVERGENCE_MESSAGE)
        point = (
            self.steps / self.stream.steps_per_epoch,
            total / count,
            self._compiled_loss(*self.held_out),
        )
        for column, value in zip(self.history.values(), point, strict=True):
            column.append(float(f"{float(value):.5g}"))
        self._loss_accumulator.assign([0.0, 0.0])

    def _save_checkpoint(self, checkpoint: Path) -> None:
        state = TrainingState(self.seconds, self.history)
        write_checkpoint(checkpoint, self.emulator.record, state, self._variables)

    def run(self, budget: Budget, checkpoint: Path, resume: bool, progress: Progress) -> None:
        if resume:
            state = restore_checkpoint(checkpoint, self._variables)
            self.start_time, self.history = self.start_time - state.seconds, state.history
        try:
            self._run_steps(budget, checkpoint, progress)
        except KeyboardInterrupt as interrupt:
            self._save_checkpoint(checkpoint)
            interrupt.add_note("To continue, repeat with the same settings and `resume=True`.")
            raise

    def _run_steps(self, budget: Budget, checkpoint: Path, progress: Progress) -> None:
        """The learning rate has a cosine decay to zero over the budget, whatever its length."""
        max_steps = (budget.epochs or math.inf) * self.stream.steps_per_epoch
        max_seconds = 60 * (budget.minutes or math.inf)
        warm_up = min(_WARM_UP_STEPS, max_steps / 50)
        shapes = [tf.TensorSpec((self.stream.batch, *x.shape[1:])) for x in self.held_out]
        compiled = tf.function(self._train_step, jit_compile=True, autograph=False)
        step = compiled.get_concrete_function(tf.TensorSpec(()), *shapes)
        done, saved_at = self.steps, self.seconds
        batches = self.stream.iterate_batches(
            self.emulator.scaling, self.emulator.record["seed"], done
        )
        budget_fraction = max(done / max_steps, self.seconds / max_seconds) if done else 0.0
        while budget_fraction < 1:
            self.optimizer.update_bases(done)
            rate_factor = (
                min(1, (done + 1) / warm_up) * math.cos(budget_fraction * math.pi / 2) ** 2
            )
            rate = tf.constant(rate_factor * _LEARNING_RATE, tf.float32)
            step(rate, *map(tf.constant, next(batches)))
            done += 1
            previous_fraction = budget_fraction
            budget_fraction = min(1, max(done / max_steps, self.seconds / max_seconds))
            if int(budget_fraction * _CURVE_POINTS) > int(previous_fraction * _CURVE_POINTS):
                self._record_losses()
            if self.seconds - saved_at > CHECKPOINT_SECONDS:
                self._save_checkpoint(checkpoint)
                saved_at = self.seconds
            progress("Training", int(budget_fraction * _PROGRESS_TICKS), _PROGRESS_TICKS)
