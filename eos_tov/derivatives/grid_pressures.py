"""The pressures on a grid as a latent, by which an emulator's gradients are defined."""

from dataclasses import dataclass

import numpy as np

from eos_tov.compiled import kernel
from eos_tov.derivatives.coordinates import ROW_SIZE, extend_polytrope_tangent
from eos_tov.eos.crust import build_joined_crust
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.spec import SegmentSpec, SegmentType, build_spec, integrate_spec


@kernel
def _fill_tangents(tables: np.ndarray, tangents: np.ndarray) -> None:
    size = tangents.shape[1]
    joint = tables.shape[1] - size
    for eos in range(len(tables)):
        for point in range(size):
            for entry in range(point + 1):
                slopes = 1.0 * (entry == point - 1), 1.0 * (entry == point)
                extend_polytrope_tangent(tables[eos], joint + point, slopes, tangents[eos, entry])


@dataclass(frozen=True, eq=False)
class GridPressures:
    """Polytropes through ln P at `density`, on the joined SLy crust. It acts as a prior."""

    density: np.ndarray

    @property
    def dimension(self) -> int:
        return len(self.density)

    def build_eos(self, latent: np.ndarray) -> EquationOfState:
        pressure = np.exp(latent).T
        crust, junction = build_joined_crust(pressure[0], self.density[0])
        points = zip(self.density[1:], pressure[1:], strict=True)
        core = [SegmentSpec(SegmentType.POLYTROPE_TO_PRESSURE, *point) for point in points]
        return integrate_spec(build_spec(crust, junction + core))

    def compute_tangents(self, eos: EquationOfState) -> np.ndarray:
        tangents = np.zeros((len(eos), self.dimension, ROW_SIZE * eos.tables.shape[1] + 1))
        _fill_tangents(eos.tables, tangents)
        return tangents
