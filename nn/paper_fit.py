"""The reconstruction of Soma et al. (2022), section 4.

Each member is a network from density to pressure, fitted through the frozen emulator to its own
resample of the data. Non-negative kernels make the pressure rise. There is no prior, and nothing
holds it causal.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy.special import logit, ndtr, ndtri

from eos_tov.errors import require
from eos_tov.likelihood.closest_approach import PerturbedData, perturb_data
from eos_tov.nn.descent import BatchedAdam, Objective
from eos_tov.nn.fast_layers import elu
from eos_tov.nn.moment_scaling import MomentScaling
from eos_tov.nn.prediction import Emulator
from eos_tov.nn.resampling import DataSet, compute_data_loss, concatenate_data
from eos_tov.nn.scaling import log_pressure_range
from eos_tov.priors.gridded import compute_crust_pressures
from eos_tov.progress import Progress

STAGES = ((1000, 1e-3), (1000, 5e-3), (1500, 3e-3), (1600, 1e-4), (2000, 3e-5))  # steps, rate
_LAYERS = ((1, 64), (64, 64), (64, 1))  # inputs and outputs: 4,353 weights with the biases
_KERNELS = (0, 2, 4)  # among the weights, where each is followed by its bias
_INPUT_TOP = 0.1
_PENALTY = 1e-8
_TRUNCATED_NORMAL_STD = 0.87962566
_MAX_BLOCK_SIZE = 25


class OptimizationResult(NamedTuple):
    """A row for each member."""

    pressure: np.ndarray  # at the emulator's densities
    data: PerturbedData
    late_loss: np.ndarray  # before the last fifth of the steps
    loss: np.ndarray


def check_emulator(emulator: Emulator) -> None:
    require(
        emulator.has_paper_crusts,
        "the paper's method needs an emulator that has seen the paper's three crusts, and this one "
        "has not. Train one on a dataset of the prior paper with all its crusts, or leave "
        "`emulator` out.",
    )
    require(
        not isinstance(emulator.scaling, MomentScaling),
        "the paper's method needs a network of pressures, and this emulator takes moments. Train "
        "one with another `architecture`, or leave `emulator` out.",
    )


def build_learning_rates(steps: int) -> np.ndarray:
    """The five stages, stretched alike over this many steps."""
    lengths, rates = np.transpose(STAGES)
    edges = np.round(np.cumsum([0, *lengths]) * steps / lengths.sum()).astype(int)
    return np.repeat(rates, np.diff(edges))


def draw_initial_weights(
    rng: np.random.Generator, members: int, emulator: Emulator
) -> list[np.ndarray]:
    """He-normal kernels as Keras draws them, cut at two sigma, then made non-negative.

    The last bias puts the first pressure amid the crusts'. At zero that would be 50 MeV/fm^3, where
    an emulator has seen nothing and can trap the descent.
    """
    weights = []
    for inputs, outputs in _LAYERS:
        normal = ndtri(rng.uniform(ndtr(-2), ndtr(2), (members, outputs, inputs)))
        kernel = normal * np.sqrt(2 / inputs) / _TRUNCATED_NORMAL_STD
        weights += [np.maximum(kernel, 0), np.zeros((members, outputs, 1))]
    low, high = log_pressure_range(emulator.scaling)
    first = np.log(compute_crust_pressures(emulator.density[0])).mean()
    weights[-1] += logit((first - low) / (high - low))
    return [x.astype(np.float32) for x in weights]


def compute_log_pressure(weights: list[tf.Tensor], emulator: Emulator) -> tf.Tensor:
    """(members, grid points). Convolutions of kernel size 1 are dense layers applied pointwise."""
    density = np.linspace(0, _INPUT_TOP, len(emulator.density), dtype=np.float32)
    hidden = elu(weights[0] * density + weights[1])
    hidden = elu(weights[2] @ hidden + weights[3])
    low, high = log_pressure_range(emulator.scaling)
    return low + (high - low) * tf.sigmoid(weights[4] @ hidden + weights[5])[:, 0]


def optimize_ensembles(
    data_sets: Sequence[DataSet],
    emulator: Emulator,
    *,
    members: int,
    steps: int,
    min_mass: float,
    progress: Progress,
) -> list[OptimizationResult]:
    check_emulator(emulator)

    def compute_loss(weights: list[tf.Tensor], data: PerturbedData) -> tf.Tensor:
        stars = tf.stack(emulator.stars(compute_log_pressure(weights, emulator))[:2], axis=1)
        return compute_data_loss(data, stars, min_mass)

    starts, data = [], []
    for observations, seed in data_sets:
        rng = np.random.default_rng(seed)
        starts.append(draw_initial_weights(rng, members, emulator))
        data.append(perturb_data(observations, rng, members))
    weights = [np.concatenate(parts) for parts in zip(*starts, strict=True)]
    objective = Objective(compute_loss, _MAX_BLOCK_SIZE, kernels=_KERNELS, penalty=_PENALTY)
    optimizer = BatchedAdam(objective, weights, progress)
    late_loss, loss = optimizer.run(
        build_learning_rates(steps), concatenate_data(data), "Optimizing the ensemble"
    )
    log_pressure = compute_log_pressure(list(map(tf.constant, optimizer.weights)), emulator)
    pressure = np.exp(np.nan_to_num(log_pressure.numpy()).astype(float))
    return [
        OptimizationResult(pressure[rows], own, late_loss[rows], loss[rows])
        for own, rows in zip(data, np.arange(len(loss)).reshape(-1, members), strict=True)
    ]
