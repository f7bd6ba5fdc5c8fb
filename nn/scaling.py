"""The scaling of a network's inputs and outputs, and its training loss."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from eos_tov.datasets.file import Dataset

MASS_SCALE = 4.0  # Msun

_TARGET_WEIGHTS = np.array([1.0, 1.0, 0.3], np.float32)
# The pseudo-Huber loss is quadratic in relative errors below this, and linear above.
_HUBER_DELTA = 0.003
# M, R and Lambda for an ill-conditioned star. The low mass keeps a fit from taking it as massive.
FAILED_STAR_FILL_VALUES = (0.1, 40.0, 1e7)
_FAILED_STAR_WEIGHT = 0.01

type Network = Callable[[tf.Tensor], tf.Tensor]


class DataRange(NamedTuple):
    """The range of each feature over the training set, and a round bound on its radii."""

    input_low: np.ndarray
    input_high: np.ndarray
    radius_scale: np.ndarray


class Examples(NamedTuple):
    inputs: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


def compute_features(log_pressure: tf.Tensor) -> tf.Tensor:
    """ln P, and its steps compressed: they span three decades."""
    steps = tf.maximum(log_pressure[:, 1:] - log_pressure[:, :-1], 0.0)
    return tf.concat([log_pressure, tf.math.log(steps + 0.1)], axis=1)


def compute_log_pressure(data: Dataset) -> np.ndarray:
    return np.log(data.pressure).astype(np.float32)


def log_pressure_range(scaling: Any) -> tuple[float, float]:
    """The minimum and maximum ln P seen in training: at the grid's two ends."""
    return float(scaling.input_low[0]), float(scaling.input_high[len(scaling.input_high) // 2])


def compute_log_observables(mass: np.ndarray, radius: np.ndarray, tidal: np.ndarray) -> np.ndarray:
    """(n_eos, 3, points): ln M, ln R, and ln Lambda with its steep (R/M)^5 taken out."""
    return np.log(np.stack([mass, radius, tidal * (mass / radius) ** 5], axis=1)).astype(np.float32)


def convert_to_stars(
    log_mass: tf.Tensor, log_radius: tf.Tensor, log_reduced_tidal: tf.Tensor
) -> tuple[tf.Tensor, ...]:
    """The inverse of `compute_log_observables`."""
    log_tidal = log_reduced_tidal + 5 * (log_radius - log_mass)
    return tf.exp(log_mass), tf.exp(log_radius), tf.exp(log_tidal)


def _compute_filled_observables(data: Dataset) -> np.ndarray:
    observables = (data.mass, data.radius, data.tidal_deformability)
    pairs = zip(observables, FAILED_STAR_FILL_VALUES, strict=True)
    return compute_log_observables(*(np.nan_to_num(x, nan=fill) for x, fill in pairs))


def compute_star_weights(data: Dataset) -> np.ndarray:
    """Fits use stable stars of observable mass, and the turning point, so those weigh most."""
    near_stable = data.stable.copy()
    for _ in range(3):
        near_stable[:, 1:] |= near_stable[:, :-1].copy()
    mass_weight = np.clip(np.nan_to_num(data.mass), 0.1, 1.0) ** 2
    return (np.where(near_stable, 1.0, 0.1) * mass_weight).astype(np.float32)


def compute_robust_loss(error: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """The pseudo-Huber loss of (n_eos, stars, 3) errors in the log observables."""
    return tf.reduce_mean(
        weights[..., None]
        * (tf.sqrt(_HUBER_DELTA**2 + (error * _TARGET_WEIGHTS) ** 2) - _HUBER_DELTA)
    )


class LogScaling(NamedTuple):
    """Standardized features in, standardized logarithms of M, R and Lambda out."""

    input_mean: np.ndarray
    input_scale: np.ndarray
    input_low: np.ndarray
    input_high: np.ndarray
    output_mean: np.ndarray  # (3, grid points), as is the scale
    output_scale: np.ndarray

    @classmethod
    def from_sample(cls, data_range: DataRange, sample: Dataset) -> "LogScaling":
        features = compute_features(compute_log_pressure(sample)).numpy()
        observables = _compute_filled_observables(sample)
        scales = features.std(axis=0) + 1e-3, observables.std(axis=0) + 1e-3
        return cls(
            features.mean(axis=0), scales[0], *data_range[:2], observables.mean(axis=0), scales[1]
        )

    def scale_inputs(self, log_pressure: tf.Tensor) -> tf.Tensor:
        return (compute_features(log_pressure) - self.input_mean) / self.input_scale

    def _unscale_logs(self, outputs: tf.Tensor) -> tf.Tensor:
        shaped = tf.reshape(outputs, (-1, *self.output_mean.shape))
        return shaped * self.output_scale + self.output_mean

    def unscale_outputs(self, outputs: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return convert_to_stars(*tf.unstack(self._unscale_logs(outputs), axis=1))

    def build_examples(self, data: Dataset) -> Examples:
        inputs = self.scale_inputs(compute_log_pressure(data)).numpy()
        return Examples(inputs, _compute_filled_observables(data), compute_star_weights(data))

    def compute_loss(self, forward: Network, examples: Examples) -> tf.Tensor:
        error = self._unscale_logs(forward(examples.inputs)) - examples.targets
        return compute_robust_loss(tf.transpose(error, (0, 2, 1)), examples.weights)


class UnitScaling(NamedTuple):
    """The paper's: ln P in, M and R out, all within (0, 1).

    M and R are only divided by a bound. With min-max scaling the LSTM could not represent the first
    star's radius, since its first output cannot exceed tanh 1.
    """

    input_low: np.ndarray
    input_high: np.ndarray
    output_scale: np.ndarray  # Msun and km

    @classmethod
    def from_sample(cls, data_range: DataRange, sample: Dataset) -> "UnitScaling":
        return cls(*data_range[:2], np.array([MASS_SCALE, data_range.radius_scale], np.float32))

    def scale_inputs(self, log_pressure: tf.Tensor) -> tf.Tensor:
        low, high = log_pressure_range(self)
        return ((log_pressure - low) / (high - low))[..., None]

    def unscale_outputs(self, outputs: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return tuple(tf.unstack(outputs * self.output_scale, axis=-1))

    def build_examples(self, data: Dataset) -> Examples:
        solved = np.isfinite(data.mass)
        observables = (
            np.where(solved, data.mass, FAILED_STAR_FILL_VALUES[0]),
            np.nan_to_num(data.radius),
        )
        targets = np.stack(observables, axis=-1).astype(np.float32) / self.output_scale
        weights = np.stack([np.where(solved, 1, _FAILED_STAR_WEIGHT), solved], -1).astype(
            np.float32
        )
        return Examples(self.scale_inputs(compute_log_pressure(data)), targets, weights)

    def compute_loss(self, forward: Network, examples: Examples) -> tf.Tensor:
        return tf.reduce_mean(examples.weights * (forward(examples.inputs) - examples.targets) ** 2)
