"""SOAP (Vyas et al. 2024): Adam, in the eigenbases of each weight matrix's gradient covariances."""

from typing import Any

import numpy as np
import tensorflow as tf

_MOMENTUM, _DECAY, _EPSILON = 0.95, 0.99, 1e-12


def _reshape_to_matrix(x: tf.Tensor) -> tf.Tensor:
    return tf.reshape(x, (-1, x.shape[-1]))


class _PreconditionerState:
    """The moments, covariances and eigenbases of one weight array."""

    def __init__(self, weights: Any) -> None:
        shape = _reshape_to_matrix(weights).shape
        self.mean, self.square = tf.Variable(tf.zeros(shape)), tf.Variable(tf.zeros(shape))
        self.covariances = [tf.Variable(tf.zeros((n, n))) for n in shape]
        self.bases = [tf.Variable(tf.eye(n)) for n in shape]

    def compute_direction(self, gradient: tf.Tensor) -> tf.Tensor:
        g, (left, right) = _reshape_to_matrix(gradient), self.bases
        products = tf.matmul(g, g, transpose_b=True), tf.matmul(g, g, transpose_a=True)
        for covariance, product in zip(self.covariances, products, strict=True):
            covariance.assign_add((1 - _DECAY) * (product - covariance))
        self.mean.assign_add((1 - _MOMENTUM) * (g - self.mean))
        rotated, mean = (tf.matmul(left, x, transpose_a=True) @ right for x in (g, self.mean))
        self.square.assign_add((1 - _DECAY) * (rotated**2 - self.square))
        scaled = mean / (tf.sqrt(self.square) + _EPSILON)
        return tf.reshape(tf.matmul(left @ scaled, right, transpose_b=True), gradient.shape)

    def update_bases(self) -> None:
        overlaps = []
        for covariance, basis in zip(self.covariances, self.bases, strict=True):
            matrix = np.nan_to_num(covariance.numpy()).astype(float)
            eigenvectors = np.linalg.eigh(matrix)[1].astype(np.float32)
            overlaps.append((basis.numpy().T @ eigenvectors) ** 2)
            basis.assign(eigenvectors)
        # The second moments transform to the new bases as variances of independent entries.
        self.square.assign(overlaps[0].T @ self.square.numpy() @ overlaps[1])


class Soap:
    def __init__(self, weights: list[Any]) -> None:
        self.learning_rate = 0.0
        self._states = [_PreconditionerState(weight) for weight in weights]
        self.variables = [
            v for s in self._states for v in (s.mean, s.square, *s.covariances, *s.bases)
        ]

    def apply_gradients(self, gradients: list[tf.Tensor], weights: list[Any]) -> None:
        for state, gradient, weight in zip(self._states, gradients, weights, strict=True):
            weight.assign_sub(self.learning_rate * state.compute_direction(gradient))

    def update_bases(self, step: int) -> None:
        """Recompute the eigenbases periodically, with LAPACK and so outside the compiled step."""
        if step % (10 if step < 200 else 40) == 1:
            for state in self._states:
                state.update_bases()
