"""What an emulator is given: pressures on its grid, or EoSs, which may end within that grid."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from eos_tov.eos.model import EquationOfState
from eos_tov.errors import require
from eos_tov.nn.moments import Matter, describe_eos

_FILL_GROWTH = 1.2  # of P and eta, from one grid point to the next after the end of an EoS


class Inputs(NamedTuple):
    pressure: np.ndarray  # (n_eos, points)
    is_absent: np.ndarray  # the points from the first NaN on, at which the values are only fillers
    matter: Matter | None

    def take_rows(self, start: int, count: int) -> "Inputs":
        """The last row repeats as often as needed."""
        rows = np.arange(start, start + count)

        def take(array: np.ndarray) -> np.ndarray:
            return array.take(rows, axis=0, mode="clip")

        matter = self.matter and Matter(*map(take, self.matter))
        return Inputs(take(self.pressure), take(self.is_absent), matter)


def _fill_absent(values: np.ndarray, is_absent: np.ndarray) -> np.ndarray:
    last = np.take_along_axis(values, (~is_absent).sum(axis=1, keepdims=True) - 1, axis=1)
    filler = last * _FILL_GROWTH ** np.cumsum(is_absent, axis=1)
    return np.where(is_absent, filler, values)


def prepare_inputs(
    given: ArrayLike | EquationOfState, density: np.ndarray, *, needs_matter: bool
) -> Inputs:
    matter = None
    if isinstance(given, EquationOfState):
        given, matter = (
            describe_eos(given, density) if needs_matter else (given.pressure(density), None)
        )
    pressure = np.atleast_2d(np.asarray(given, dtype=float))
    require(
        pressure.ndim == 2 and len(pressure) and pressure.shape[1] == len(density),
        f"the emulator takes rows of {len(density)} pressures, not shape {pressure.shape}. "
        "Give NaN where an EoS has ended.",
    )
    is_absent = np.isnan(pressure)
    if is_absent.any():
        is_absent = np.logical_or.accumulate(is_absent, axis=1)
        pressure = _fill_absent(pressure, is_absent)
        matter = matter and matter._replace(eta=_fill_absent(matter.eta, is_absent))
    return Inputs(pressure, is_absent, matter)
