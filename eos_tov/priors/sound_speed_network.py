"""A multilayer perceptron from density to sound speed: logit cs^2 = mean(n) + network(ln n).

The mean and the grid are those of `smooth`. A weight vector holds each layer's (inputs + 1,
outputs) matrix in row-major order; the last row of a matrix is the bias.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.eos.model import EquationOfState
from eos_tov.eos.sound_speed import sound_speed_eos
from eos_tov.eos.validation import validate_finite
from eos_tov.errors import require
from eos_tov.priors.smooth import GRID, LOGIT_MEAN

HIDDEN_LAYERS, WIDTH = 2, 5
# ln n at the middle of each interval, scaled so that the grid spans -1 to 1.
INPUTS = np.linspace(-1, 1, 2 * len(GRID) - 1)[1::2]


def list_layer_shapes(hidden_layers: int, width: int) -> list[tuple[int, int]]:
    return [(a + 1, b) for a, b in pairwise([1, *[width] * hidden_layers, 1])]


def count_weights(hidden_layers: int, width: int) -> int:
    return sum(map(math.prod, list_layer_shapes(hidden_layers, width)))


def compute_features(weights: np.ndarray, hidden_layers: int, width: int) -> np.ndarray:
    """(n_eos, width + 1, intervals): the last hidden layer, and ones for the output's bias."""
    features, start = np.array([INPUTS, np.ones_like(INPUTS)]), 0
    for rows, columns in list_layer_shapes(hidden_layers, width)[:-1]:
        matrix = weights[:, start : start + rows * columns].reshape(-1, rows, columns)
        activation = matrix.transpose(0, 2, 1) @ features
        features, start = np.ones((len(weights), columns + 1, len(INPUTS))), start + rows * columns
        np.tanh(activation, out=features[:, :-1])
    return features


def compute_network_output(features: np.ndarray, output_weights: np.ndarray) -> np.ndarray:
    """cs^2 in each interval."""
    logit = LOGIT_MEAN + np.einsum("ni,nij->nj", output_weights, features)
    return 0.5 + 0.5 * np.tanh(0.5 * logit)


@np.errstate(all="ignore")
def build_neural_eos(
    weights: ArrayLike,
    saturation_pressure: ArrayLike,
    *,
    hidden_layers: int = HIDDEN_LAYERS,
    width: int = WIDTH,
) -> EquationOfState:
    """The EoS of a tanh network, on the SLy crust joined to `saturation_pressure` (MeV/fm^3).

    `weights` is ordered as in a fit's data frame. A leading axis on it or on the pressure makes a
    batch. Invalid values are treated as in `piecewise_polytrope`.
    """
    require(
        all(isinstance(x, int | np.integer) and x > 0 for x in (hidden_layers, width)),
        f"`hidden_layers` and `width` must be positive integers, not {hidden_layers} and {width}.",
    )
    _, parameters = validate_finite(
        {"saturation_pressure": saturation_pressure}, {"weights": weights}
    )
    (pressure, values), count = parameters.values(), count_weights(hidden_layers, width)
    require(
        values.shape[-1] == count,
        f"{hidden_layers} hidden layers of width {width} need {count} `weights`, not "
        f"{values.shape[-1]}.",
    )
    rows = np.where(np.isfinite(values), values, np.nan).reshape(-1, count)
    cs2 = compute_network_output(
        compute_features(rows, hidden_layers, width), rows[:, -width - 1 :]
    )
    return sound_speed_eos(GRID, cs2.reshape(*values.shape[:-1], len(INPUTS)), pressure=pressure)
