"""The exact solver as a differentiable TensorFlow function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from eos_tov.defaults import BATCH_RTOL
from eos_tov.derivatives.jacobian import compute_jacobian
from eos_tov.errors import require
from eos_tov.priors.base import Prior
from eos_tov.priors.registry import get_prior
from eos_tov.solver.stars import check_rtol


class StarTensors(NamedTuple):
    """(count, stars) tensors. A star that is not `ok` has zero values and zero gradients."""

    central_density: tf.Tensor
    mass: tf.Tensor
    radius: tf.Tensor
    tidal_deformability: tf.Tensor
    ok: tf.Tensor
    max_mass: tf.Tensor | None  # (count,), if masses were given


def _solve(prior: Prior, keyword: str, rtol: float, latent: np.ndarray, given: np.ndarray) -> list:
    """Which stars exist; their values and Mmax; the derivatives of each by `latent`; the slopes."""
    options: dict[str, Any] = {keyword: given, "rtol": rtol}
    jacobian = compute_jacobian(prior, latent, **options)
    by_latent = [getattr(jacobian, name) for name in jacobian.slopes._fields]
    if jacobian.sequences is None:
        max_mass, max_mass_by_latent = np.zeros(len(latent)), np.zeros_like(latent)
    else:
        max_mass, max_mass_by_latent = jacobian.sequences.max_mass, np.asarray(jacobian.max_mass)
    arrays = jacobian.stars[:4], max_mass, by_latent, max_mass_by_latent, jacobian.slopes
    return [
        jacobian.stars.ok,
        *(np.nan_to_num(np.array(x, latent.dtype), posinf=0, neginf=0) for x in arrays),
    ]


def solve_stars(
    prior: str | Prior,
    latent: ArrayLike,
    central_density: ArrayLike | None = None,
    *,
    mass: ArrayLike | None = None,
    rtol: float = BATCH_RTOL,
) -> StarTensors:
    """`et.compute_jacobian` for tensors: differentiable in `latent` and in the densities or masses.

    It works eagerly and in a `tf.function`, but not under XLA, and has no second derivatives.
    """
    require(
        (central_density is None) != (mass is None), "give one of `central_density` and `mass`."
    )
    chosen, keyword = (
        get_prior(prior) if isinstance(prior, str) else prior,
        "central_density" if mass is None else "mass",
    )
    rtol, points = check_rtol(rtol), tf.convert_to_tensor(latent, dtype_hint=tf.float32)
    require(
        points.dtype in (tf.float32, tf.float64)
        and points.shape.is_compatible_with((None, chosen.dimension)),
        f"`latent` must be float32 or float64 of shape (count, {chosen.dimension}), not "
        f"{points.dtype.name} of shape {points.shape}.",
    )
    row = tf.convert_to_tensor(central_density if mass is None else mass, dtype_hint=points.dtype)
    given = tf.cast(row, points.dtype) + tf.zeros_like(points[:, :1])

    @tf.custom_gradient
    def evaluate(x: tf.Tensor, fixed: tf.Tensor) -> tuple[tuple[tf.Tensor, ...], Callable]:
        ok, values, max_mass, by_latent, max_mass_by_latent, slopes = tf.numpy_function(
            lambda *arrays: _solve(chosen, keyword, rtol, *arrays),
            [x, fixed],
            [tf.bool, *[x.dtype] * 5],
            stateful=False,
        )

        def pull_back(_ok: Any, by_values: tf.Tensor, by_max_mass: tf.Tensor) -> list[tf.Tensor]:
            by_values = tf.where(ok, by_values, 0)
            total = tf.reduce_sum(by_values[..., None] * by_latent, axis=(0, 2))
            total += by_max_mass[:, None] * max_mass_by_latent
            by_fixed = tf.reduce_sum(by_values * slopes, axis=0)
            return [tf.ensure_shape(total, x.shape), tf.ensure_shape(by_fixed, fixed.shape)]

        shapes = fixed.shape, (4, *fixed.shape), fixed.shape[:1]
        return tuple(map(tf.ensure_shape, (ok, values, max_mass), shapes)), pull_back

    ok, values, max_mass = evaluate(points, given)
    return StarTensors._make([*tf.unstack(values), ok, None if mass is None else max_mass])
