"""The prior `neural`: a Bayesian neural network, whose weights are independent Gaussians."""

import math
from dataclasses import dataclass

import numpy as np

from eos_tov.compiled import device_function, kernel
from eos_tov.eos.spec import SegmentSpec
from eos_tov.errors import require
from eos_tov.priors.base import MAX_DIMENSION, Parameters
from eos_tov.priors.joined import JoinedCrustPrior
from eos_tov.priors.ranges import define_option
from eos_tov.priors.smooth import RELATIVE_GRID, build_smooth_segments
from eos_tov.priors.sound_speed_network import (
    HIDDEN_LAYERS,
    INPUTS,
    WIDTH,
    compute_features,
    compute_network_output,
    count_weights,
    list_layer_shapes,
)
from eos_tov.priors.variates import Variates, map_to_log_uniform

_HIDDEN_GAIN, _HIDDEN_BIAS = 1.5, 0.5  # standard deviations; a weight's is the gain / sqrt(width)
_OUTPUT_BIAS = 0.5  # over the amplitude
_REPORTED_DENSITIES = (2, 4)  # in saturation densities
# Weights over the intervals, which single out the densities that stars probe: 1 to 5 n_sat.
_PROBED = np.exp(-0.5 * ((INPUTS + 0.35) / 0.45) ** 2)


@kernel
def _rotate_latent(moments: np.ndarray, latent: np.ndarray) -> None:
    """Replace each row z of `latent` by Q z, where `moments` = R^T Q^T with a positive diagonal.

    Householder reflections keep Q orthogonal however ill-conditioned the square `moments` is.
    """
    size = latent.shape[1]
    for eos in range(len(latent)):
        a, z = moments[eos], latent[eos]
        for k in range(size):  # row k becomes the unit normal of reflection k
            sign = math.copysign(1.0, a[k, k])
            a[k, k] += sign * (math.sqrt(_dot_from(a[k], a[k], k)) + 1e-100)
            z[k] *= -sign
            scale = 1.0 / math.sqrt(_dot_from(a[k], a[k], k))
            for j in range(k, size):
                a[k, j] *= scale
            for row in range(k + 1, size):
                _reflect_from(a[row], a[k], k)
        for k in range(size - 1, -1, -1):
            _reflect_from(z, a[k], k)


@device_function
def _dot_from(a: np.ndarray, b: np.ndarray, start: int) -> float:
    total = 0.0
    for i in range(start, len(a)):
        total += a[i] * b[i]
    return total


@device_function
def _reflect_from(vector: np.ndarray, normal: np.ndarray, start: int) -> None:
    projection = 2.0 * _dot_from(vector, normal, start)
    for i in range(start, len(vector)):
        vector[i] -= projection * normal[i]


@dataclass(frozen=True, kw_only=True)
class NeuralPrior(JoinedCrustPrior):
    name = "neural"

    hidden_layers: int = define_option(HIDDEN_LAYERS, (1, 6))
    width: int = define_option(WIDTH, (1, 30))
    input_scale: float = define_option(3.0, (0.1, 20))  # of the first layer's weights and biases
    amplitude: float = define_option(1.5, (0.1, 5))  # the gain of the output layer

    def __post_init__(self) -> None:
        super().__post_init__()
        count = count_weights(self.hidden_layers, self.width)
        require(
            count < MAX_DIMENSION,
            f"hidden_layers={self.hidden_layers} and width={self.width} give {count} weights, and "
            f"the sampler takes at most {MAX_DIMENSION - 1}.",
        )

    def _compute_weight_scales(self) -> np.ndarray:
        """The standard deviation of each weight."""
        scales = [np.empty(shape) for shape in list_layer_shapes(self.hidden_layers, self.width)]
        scales[0][:] = self.input_scale
        for layer in scales[1:-1]:
            layer[:-1], layer[-1] = _HIDDEN_GAIN / math.sqrt(self.width), _HIDDEN_BIAS
        scales[-1][:-1] = self.amplitude / math.sqrt(self.width)
        scales[-1][-1] = self.amplitude * _OUTPUT_BIAS
        return np.concatenate([layer.ravel() for layer in scales])

    def draw_core_parameters(self, variates: Variates) -> Parameters:
        fraction, size = variates.draw_uniform(1)[:, 0], self.width + 1
        hidden_scales, output_scales = np.split(self._compute_weight_scales(), [-size])
        output = np.array(variates.draw_normal(size), order="C")
        hidden = hidden_scales * variates.draw_normal(len(hidden_scales))
        features = compute_features(hidden, self.hidden_layers, self.width)
        # A rotation leaves unit Gaussians as they are. This one makes the k-th of them set the
        # k-th moment of the output, whatever the signs and the order of the hidden units. The
        # posterior of the latent then has one mode, where that of the weights has thousands.
        basis = _PROBED[:, None] * np.polynomial.chebyshev.chebvander(INPUTS, self.width)
        moments = (features @ basis).transpose(0, 2, 1) * output_scales
        _rotate_latent(np.ascontiguousarray(moments), output)
        cs2 = compute_network_output(features, output_scales * output)
        return {
            "saturation_pressure": map_to_log_uniform(fraction, self.saturation_pressure),
            **{
                f"sound_speed_squared_{n}nsat": cs2[:, np.searchsorted(RELATIVE_GRID, n) - 1]
                for n in _REPORTED_DENSITIES
            },
            "sound_speed_squared": cs2,
            "weights": np.column_stack([hidden, output_scales * output]),
        }

    def build_core_segments(self, parameters: Parameters) -> list[SegmentSpec]:
        return build_smooth_segments(parameters, self.saturation_density)
