"""The perturbed data of an ensemble's members, for several data sets at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from eos_tov.likelihood.closest_approach import (
    PerturbedData,
    build_curves,
    compute_total_chi_squared,
)
from eos_tov.nn.keras_backend import keras
from eos_tov.observations.model import Observations


class DataSet(NamedTuple):
    """One fit of a batch. Its seed alone decides its members' random numbers."""

    observations: Observations
    seed: int


def concatenate_data(data_sets: Sequence[PerturbedData]) -> PerturbedData:
    """As one data set, in which every number has a row for each member."""

    def tile_group(group: Any, perturbation: np.ndarray) -> tuple[Any, np.ndarray]:
        members = len(perturbation)
        return tf.nest.map_structure(lambda x: np.tile(x, (members, 1)), group), perturbation

    tiled = ([tile_group(*pair) for pair in data] for data in data_sets)
    return tf.nest.map_structure(lambda *x: np.concatenate(x), *tiled)


def compute_data_loss(data: PerturbedData, stars: tf.Tensor, min_mass: float) -> tf.Tensor:
    """Each member's closest-approach chi^2, differentiable in its stars."""
    return compute_total_chi_squared(data, build_curves(stars, min_mass, keras.ops), keras.ops)
