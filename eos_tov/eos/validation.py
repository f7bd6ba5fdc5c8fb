"""Validation of the parameters of an EoS builder, for one EoS or for each member of a batch."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.eos.model import EquationOfState
from eos_tov.eos.spec import PiecewiseEosSpec, integrate_spec
from eos_tov.errors import InputError, require


def convert_to_array(name: str, values: ArrayLike) -> np.ndarray:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"`{name}` must be a number or a rectangular array: {error}") from None


def compute_batch_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return () for one EoS and (n,) for a batch."""
    lengths = {shape for shape in shapes if shape not in ((), (1,))}
    require(
        len(lengths) <= 1 and all(len(shape) <= 1 for shape in shapes),
        f"parameters must be numbers or arrays of one length, but their shapes are {shapes}.",
    )
    return np.broadcast_shapes(*shapes)


class ParameterValidator:
    """Collects the conditions on a builder's parameters, and builds the EoS subject to them.

    A violation raises InputError if it concerns a single EoS or a value that the whole batch
    shares. Otherwise it invalidates only the members concerned.
    """

    def __init__(self, *batch_shapes: tuple[int, ...]) -> None:
        """`batch_shapes` holds the shape of each parameter's batch axis: () or (n,)."""
        self.shape = compute_batch_shape(*batch_shapes)
        self._is_valid = np.ones(self.shape, bool)

    def check(self, condition: ArrayLike, message: str, *values: np.ndarray) -> None:
        """`condition` has one entry per member, or is shared. `values` fill `message`'s fields."""
        if self.shape and np.shape(condition) == self.shape:
            self._is_valid &= np.asarray(condition)
        elif not np.all(condition):
            raise InputError(message.format(*map(_format_values, values)))

    def check_positive(self, name: str, values: np.ndarray, *, is_vector: bool = False) -> None:
        """With `is_vector`, the last axis of `values` belongs to one member."""
        is_positive = np.isfinite(values) & (values > 0)
        condition = is_positive.all(axis=-1) if is_vector else is_positive
        self.check(condition, f"`{name}` must be finite and positive, not {{}}.", values)

    def check_range(
        self, name: str, values: np.ndarray, limits: tuple[float, float], *, is_vector: bool = False
    ) -> None:
        is_within = (limits[0] <= values) & (values <= limits[1])
        message = f"`{name}` must lie from {limits[0]:g} to {limits[1]:g}, not {{}}."
        self.check(is_within.all(axis=-1) if is_vector else is_within, message, values)

    def broadcast(self, values: np.ndarray, *, is_vector: bool = False) -> np.ndarray:
        """A copy with a leading axis over the members; one EoS counts as a batch of one."""
        shape = (self.shape or (1,)) + (values.shape[-1:] if is_vector else ())
        return np.broadcast_to(values, shape).copy()

    def build_eos(self, spec: PiecewiseEosSpec, overflow_parameters: str) -> EquationOfState:
        """Integrate `spec`. `overflow_parameters` names those that can make it overflow."""
        eos = integrate_spec(spec, single=not self.shape)
        self.check(
            eos.is_valid,
            f"the pressure overflows double precision. Reduce {overflow_parameters}.",
        )
        eos.segments[~self._is_valid] = np.nan
        return eos


def validate_finite(
    scalars: Mapping[str, ArrayLike],
    vectors: Mapping[str, ArrayLike] | None = None,
    *,
    batch_shape: tuple[int, ...] = (),
) -> tuple[ParameterValidator, dict[str, np.ndarray]]:
    """Convert named parameters to arrays. The last axis of `vectors` belongs to one member."""
    arrays = {name: convert_to_array(name, x) for name, x in scalars.items()}
    is_finite = {name: np.isfinite(x) for name, x in arrays.items()}
    for name, values in (vectors or {}).items():
        arrays[name] = np.atleast_1d(convert_to_array(name, values))
        is_finite[name] = np.asarray(np.isfinite(arrays[name]).all(axis=-1))
    validator = ParameterValidator(batch_shape, *(x.shape for x in is_finite.values()))
    for name, condition in is_finite.items():
        validator.check(condition, f"`{name}` must be finite, not {{}}.", arrays[name])
    return validator, arrays


def _format_values(values: np.ndarray) -> str:
    return ", ".join(f"{value:g}" for value in values.flat)
