"""The scaling of the default emulator, and its loss of values and derivatives."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from eos_tov.datasets.file import Dataset
from eos_tov.datasets.settings import DatasetSettings
from eos_tov.derivatives.grid_pressures import GridPressures
from eos_tov.nn import moment_examples
from eos_tov.nn.features import Grid
from eos_tov.nn.moment_examples import PAIR_SHIFT, PAIRS, VALUE_STARS, compute_log_units
from eos_tov.nn.moments import FEATURE_COUNT, describe_eos
from eos_tov.nn.scaling import DataRange, Examples, Network, compute_robust_loss, convert_to_stars
from eos_tov.priors.joined import JoinedCrustPrior

_DERIVATIVE_WEIGHT = 0.02  # the change of ln P at which a derivative's error counts as a value's
_MIN_FEATURE_SCALE = 3e-4  # a direction that varies less holds mostly quadrature error
_FEATURE_MARGIN = 0.25  # of the range of a whitened feature
_CRUST_DEGREE, _CRUST_MARGIN = 6, 0.2  # the margin is in ln P, beyond the training range


def _fit_crust_polynomial(sample: Dataset) -> np.ndarray:
    """The crust that a pressure at saturation implies: the joined one, or the sample's mean."""
    prior, density = DatasetSettings(**sample.settings).get_prior(), sample.density[:1]
    if isinstance(prior, JoinedCrustPrior) and prior.draws_saturation_pressure:
        eos = GridPressures(density).build_eos(np.log(sample.pressure[:, :1], dtype=float))
    else:
        eos = moment_examples.rebuild_eos(sample)
    pressure, matter = describe_eos(eos[eos.is_valid], density)
    powers = np.vander(np.log(pressure[:, 0]), _CRUST_DEGREE + 1)
    return np.linalg.lstsq(powers, np.log(matter.crust), rcond=1e-6)[0]


class MomentScaling(NamedTuple):
    """Whitened logarithms of the moments in, and of the scale-free M, R and Lambda out."""

    input_low: np.ndarray
    input_high: np.ndarray
    crust_polynomial: np.ndarray
    feature_mean: np.ndarray
    whitening: np.ndarray
    feature_low: np.ndarray  # after whitening, as is the next
    feature_high: np.ndarray
    output_mean: np.ndarray
    output_scale: np.ndarray

    @classmethod
    def from_sample(cls, data_range: DataRange, sample: Dataset) -> "MomentScaling":
        polynomial = _fit_crust_polynomial(sample)
        grid = Grid(sample.density, polynomial, np.array([-np.inf, np.inf]))
        observables = np.array([sample.mass, sample.radius, sample.tidal_deformability])
        described = moment_examples.describe_stars(
            moment_examples.rebuild_eos(sample), grid, observables
        )
        indices, _ = moment_examples.draw_stars(sample, np.random.default_rng(0))
        stars = np.take_along_axis(described, indices[..., None], axis=1)
        features, targets = np.hsplit(stars[np.isfinite(stars).all(axis=-1)], [FEATURE_COUNT])
        mean, (variances, axes) = features.mean(axis=0), np.linalg.eigh(np.cov(features.T))
        whitening = axes / np.sqrt(np.abs(variances) + _MIN_FEATURE_SCALE**2)
        inputs = (described[..., :FEATURE_COUNT] - mean) @ whitening
        low, high = np.nanmin(inputs, axis=(0, 1)), np.nanmax(inputs, axis=(0, 1))
        bounds = low - _FEATURE_MARGIN * (high - low), high + _FEATURE_MARGIN * (high - low)
        arrays = polynomial, mean, whitening, *bounds, targets.mean(axis=0), targets.std(axis=0)
        return cls(*data_range[:2], *(x.astype(np.float32) for x in arrays))

    def build_grid(self, density: np.ndarray) -> Grid:
        bounds = self.input_low[0] - _CRUST_MARGIN, self.input_high[0] + _CRUST_MARGIN
        return Grid(density, self.crust_polynomial, np.array(bounds))

    def emulate_stars(
        self, forward: Network, log_pressure: tf.Tensor, features: tf.Tensor
    ) -> tuple[tuple[tf.Tensor, ...], tf.Tensor]:
        """M, R and Lambda from `compute_star_features`, and which stars resemble the training's."""
        logs = tf.math.log(features)
        inputs = self.whitening.T @ (
            tf.reshape(logs, (FEATURE_COUNT, -1)) - self.feature_mean[:, None]
        )
        is_known = (self.feature_low[:, None] <= inputs) & (inputs <= self.feature_high[:, None])
        outputs = forward(inputs) * self.output_scale[:, None] + self.output_mean[:, None]
        shape, units = tf.shape(log_pressure), compute_log_units(log_pressure, logs[0])
        stars = convert_to_stars(*(tf.reshape(outputs[i], shape) + units[i] for i in range(3)))
        return stars, tf.reshape(tf.reduce_all(is_known, axis=0), shape)

    def differentiate_stars(
        self, forward: Network, pressure: tf.Tensor, features: tf.Tensor, tangents: tf.Tensor
    ) -> list[tf.Tensor]:
        """By the pressures, where `tangents` are from `differentiate_star_features`."""
        log_pressure = tf.math.log(pressure)
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([log_pressure, features])
            observables, _ = self.emulate_stars(forward, log_pressure, features)
        jacobians = []
        for observable in observables:
            direct, by_features = tape.gradient(observable, [log_pressure, features])
            total = direct[..., None] * tf.eye(pressure.shape[1])
            for index in range(FEATURE_COUNT):
                total += by_features[index, ..., None] * tangents[index]
            jacobians.append(total * (1 / pressure[:, None]))
        return jacobians

    def build_examples(self, data: Dataset) -> Examples:
        stars, weights = moment_examples.select_examples(data, self.build_grid(data.density))
        inputs = (stars[..., :FEATURE_COUNT] - self.feature_mean) @ self.whitening
        columns = inputs * (weights[..., None] > 0), stars[..., FEATURE_COUNT:], weights
        return Examples(*(x.astype(np.float32) for x in columns))

    def compute_loss(self, forward: Network, examples: Examples) -> tf.Tensor:
        inputs, targets, weights = examples
        outputs = tf.transpose(forward(tf.transpose(tf.reshape(inputs, (-1, FEATURE_COUNT)))))
        error = (
            tf.reshape(outputs, tf.shape(targets)) * self.output_scale + self.output_mean - targets
        )
        above, below = slice(VALUE_STARS, -PAIRS), slice(-PAIRS, None)
        slope_error = (error[:, above] - error[:, below]) * (_DERIVATIVE_WEIGHT / (2 * PAIR_SHIFT))
        return compute_robust_loss(error, weights) + compute_robust_loss(
            slope_error, weights[:, above]
        )
