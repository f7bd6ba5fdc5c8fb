"""An emulator of the solver: from an EoS on a grid to the stars of those central densities."""

import json
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from eos_tov.compiled import run_parallel
from eos_tov.eos.model import EquationOfState
from eos_tov.io.atomic import PathLike, write_atomically
from eos_tov.io.metadata import build_format_metadata
from eos_tov.nn.features import compute_star_features, differentiate_star_features
from eos_tov.nn.inputs import Inputs, prepare_inputs
from eos_tov.nn.moment_scaling import MomentScaling
from eos_tov.nn.moments import FEATURE_COUNT
from eos_tov.nn.scaling import LogScaling, UnitScaling, compute_features
from eos_tov.priors.gridded import compute_crust_pressures

FORMAT_VERSION = 3  # 2 lacks the architecture "moments"; 1 has only a wider residual network
RECORD_NAME = "eos_tov.json"
# Chunks whose activations fit the cache run twice as fast as one large batch.
_STARS_PER_CHUNK = 65_536
_CRUST_PRESSURE_TOLERANCE = 0.01  # in ln P

type Scaling = MomentScaling | LogScaling | UnitScaling


class Prediction(NamedTuple):
    """Arrays with a row for each EoS, and whether that EoS lies in the training domain."""

    mass: np.ndarray
    radius: np.ndarray
    tidal_deformability: np.ndarray | None  # the paper's networks do not predict it
    in_domain: np.ndarray


def _choose_chunk_size(rows: int, max_size: int) -> int:
    """Equal chunks, rounded up by at most an eighth, since XLA recompiles for every size."""
    size = -(-rows // -(-rows // max_size))
    unit = 1 << max(0, size.bit_length() - 4)
    return -(-size // unit) * unit


@dataclass(frozen=True, eq=False, repr=False)
class Emulator:
    get_network: Callable[[], Any]
    forward: Callable[[tf.Tensor], tf.Tensor]  # the same function as `network`, at least as fast
    density: np.ndarray
    scaling: Scaling
    record: dict[str, Any]  # architecture, dataset settings, training settings and errors
    uses_xla: bool = True  # it compiles for a second, which a few calls do not repay

    def __repr__(self) -> str:
        return (
            f"<Emulator {self.record['architecture']} of {len(self.density)} grid points, trained "
            f"on the prior {self.record['dataset']['prior']}>"
        )

    @cached_property
    def network(self) -> Any:
        """The Keras model."""
        return self.get_network()

    @property
    def has_paper_crusts(self) -> bool:
        """Whether it was trained on all three named crusts, and so on three first pressures."""
        dataset = self.record["dataset"]
        return dataset["prior"] == "paper" and dataset.get("crust") is None

    def stars(self, log_pressure: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """Of a network of pressures: M, R and, if predicted, Lambda, as differentiable tensors."""
        assert not isinstance(self.scaling, MomentScaling)
        return self.scaling.unscale_outputs(self.forward(self.scaling.scale_inputs(log_pressure)))

    def predict(self, pressure: ArrayLike | EquationOfState) -> Prediction:
        """The stars of an EoS or a batch, or of (n_eos, grid points) pressures at `density`.

        Pressures are in MeV/fm^3, and imply the crust of the priors. Where an EoS has ended its
        pressures are NaN, and so are its stars.
        """
        return self._evaluate_in_chunks(pressure, has_gradients=False)

    def gradients(self, pressure: ArrayLike | EquationOfState) -> Prediction:
        """Derivatives of `predict`'s outputs, per MeV/fm^3, as (n_eos, stars, grid points).

        `radius[e, i, j]` is that of star i's radius by the pressure at grid point j.
        """
        return self._evaluate_in_chunks(pressure, has_gradients=True)

    def _is_in_domain(self, pressure: tf.Tensor, is_absent: tf.Tensor) -> tf.Tensor:
        features = compute_features(tf.math.log(pressure))
        is_in_range = (self.scaling.input_low <= features) & (features <= self.scaling.input_high)
        conditions = [
            is_in_range | tf.concat([is_absent, is_absent[:, 1:]], axis=1),
            pressure[:, 1:] >= pressure[:, :-1],
            ~is_absent[:, :1],
        ]
        if self.has_paper_crusts:
            crust_log_pressures = np.log(compute_crust_pressures(self.density[0]), dtype=np.float32)
            matches = tf.abs(features[:, :1] - crust_log_pressures) < _CRUST_PRESSURE_TOLERANCE
            conditions.append(tf.reduce_any(matches, axis=1, keepdims=True))
        return tf.reduce_all(tf.concat(conditions, axis=1), axis=1)

    def _differentiate_network(self, pressure: tf.Tensor) -> list[tf.Tensor]:
        """A copy of each EoS for each of its stars, so that one reverse pass suffices.

        Forward mode is 1.7 times as fast, but does not support the LSTM's loop.
        """
        points = len(self.density)
        copies = tf.tile(pressure[:, None], (1, points, 1))
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(copies)
            observables = self.stars(tf.reshape(tf.math.log(copies), (-1, points)))
            diagonals = [tf.reshape(x, (-1, points, points)) * tf.eye(points) for x in observables]
        return [tape.gradient(x, copies) for x in diagonals]

    def _evaluate_tensors(
        self, has_gradients: bool, pressure: tf.Tensor, is_absent: tf.Tensor, *features: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        in_domain, outputs = self._is_in_domain(pressure, is_absent), None
        if isinstance(self.scaling, MomentScaling):
            log_pressure = tf.math.log(pressure)
            outputs, is_known = self.scaling.emulate_stars(self.forward, log_pressure, features[0])
            in_domain &= tf.reduce_all(is_known | is_absent, axis=1)
            if has_gradients:
                return *self.scaling.differentiate_stars(
                    self.forward, pressure, *features
                ), in_domain
        elif has_gradients:
            return *self._differentiate_network(pressure), in_domain
        return *(outputs or self.stars(tf.math.log(pressure))), in_domain

    def _compile(self, has_gradients: bool) -> Any:
        """Traced once, for any batch size."""
        shape = None, len(self.density)
        specs = [tf.TensorSpec(shape), tf.TensorSpec(shape, tf.bool)]
        if isinstance(self.scaling, MomentScaling):
            specs.append(tf.TensorSpec((FEATURE_COUNT, *shape)))
            specs += [tf.TensorSpec((FEATURE_COUNT, *shape, shape[1]))] if has_gradients else []
        evaluate = partial(self._evaluate_tensors, has_gradients)
        return tf.function(evaluate, jit_compile=True, autograph=False).get_concrete_function(
            *specs
        )

    @cached_property
    def _get_compiled(self) -> Callable[[bool], Any]:
        return cache(self._compile)

    def _evaluate(self, inputs: Inputs, has_gradients: bool) -> list[np.ndarray]:
        arrays = [inputs.pressure.astype(np.float32), inputs.is_absent]
        if isinstance(self.scaling, MomentScaling):
            with np.errstate(all="ignore"):
                given = (
                    self.scaling.build_grid(self.density),
                    np.log(inputs.pressure),
                    inputs.matter,
                )
            arrays.append(compute_star_features(*given))
            arrays += [differentiate_star_features(*given)] if has_gradients else []
        if self.uses_xla:
            function = self._get_compiled(has_gradients)
        else:
            function = partial(self._evaluate_tensors, has_gradients)
        return [np.asarray(x) for x in function(*map(tf.constant, arrays))]

    def _evaluate_in_chunks(
        self, given: ArrayLike | EquationOfState, *, has_gradients: bool
    ) -> Prediction:
        needs_matter = isinstance(self.scaling, MomentScaling)
        inputs = prepare_inputs(given, self.density, needs_matter=needs_matter)
        count, row_size = len(inputs.pressure), len(self.density) ** (1 + has_gradients)
        size = _choose_chunk_size(count, max(1, _STARS_PER_CHUNK // row_size))
        out: list[np.ndarray] = []

        def evaluate_chunks(first: int, last: int) -> None:
            for start in range(first * size, last * size, size):
                parts = self._evaluate(inputs.take_rows(start, size), has_gradients)
                if not out:
                    out.extend(np.empty((count, *x.shape[1:]), x.dtype) for x in parts)
                for output, part in zip(out, parts, strict=True):
                    output[start : start + size] = part[: count - start]

        evaluate_chunks(0, 1)  # traced here, before threads can race to do it
        run_parallel(lambda a, b: evaluate_chunks(a + 1, b + 1), (count - 1) // size, grain=1)
        mass, radius, *tidal, in_domain = out
        if inputs.is_absent.any():
            for output in out[:-1]:
                output[inputs.is_absent] = np.nan
        return Prediction(mass, radius, tidal[0] if tidal else None, in_domain)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """An ordinary Keras archive of the network, with one JSON member more."""
        record = {
            **self.record,
            **build_format_metadata("emulator", self.record.get("format_version", FORMAT_VERSION)),
            "density": self.density.tolist(),
            "scaling": {name: array.tolist() for name, array in self.scaling._asdict().items()},
        }
        with write_atomically(path, force=force) as temporary_path:
            self.network.save(temporary_path)
            with zipfile.ZipFile(temporary_path, "a") as archive:
                archive.writestr(RECORD_NAME, json.dumps(record))
