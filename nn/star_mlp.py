"""The network of the default emulator: a multilayer perceptron that all stars share."""

import io
import zipfile
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import h5py
import numpy as np
import tensorflow as tf

from eos_tov.io.atomic import PathLike
from eos_tov.nn.moments import FEATURE_COUNT

ARCHITECTURE = "moments"
WIDTHS = (FEATURE_COUNT, 24, 16, 3)


def apply_mlp(weights: Sequence[Any], features: tf.Tensor) -> tf.Tensor:
    """From (features, stars) to (3, stars). `weights` are kernel, bias, kernel and so on.

    With the stars last, every operation is vectorized however narrow the layers are.
    """
    x = features
    for index in range(0, len(weights), 2):
        kernel, bias = map(tf.convert_to_tensor, weights[index : index + 2])
        x = x * (0.5 + 0.5 * tf.tanh(0.5 * x)) if index else x  # SiLU; XLA's sigmoid is slower
        x = tf.transpose(kernel) @ x + bias[:, None]
    return x


def read_weights(path: PathLike) -> list[np.ndarray]:
    """From a Keras archive, in which the dense layers are numbered in their order."""
    with zipfile.ZipFile(path) as archive:
        content = io.BytesIO(archive.read("model.weights.h5"))
    weights = []
    with h5py.File(content) as file:
        for layer, shape in enumerate(pairwise(WIDTHS)):
            group = file[f"layers/dense{f'_{layer}' if layer else ''}/vars"]
            for name, expected in ("0", shape), ("1", shape[1:]):
                if group[name].shape != expected:
                    raise ValueError(f"weights of shape {group[name].shape}, not {expected}")
                weights.append(group[name][()].astype(np.float32))
    return weights
