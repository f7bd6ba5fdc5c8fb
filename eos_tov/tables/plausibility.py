"""What all dense matter has in common. A table read in wrong columns or units does not have it."""

import numpy as np

from eos_tov.tables.crust import compute_crust_pressure
from eos_tov.tables.rows import MIN_ROWS

MIN_TOP_ENERGY = 190.0  # MeV/fm^3, or 0.2 fm^-3: a table that ends lower is only a crust
# P/eps reaches the first number at an eps within the range (MeV/fm^3). The stiffest nuclear models
# do so near 250, and a free neutron gas near 2,000.
_RELATIVISTIC_RATIO, _ONSET_RANGE = 0.08, (100.0, 4000.0)
_MAX_FIRST_ENERGY = 2000.0
_EARLY_END_RANGE, _CRUST_RATIO_RANGE = (1e-4, 1000.0), (0.1, 100.0)
_ENERGY_PER_BARYON_RANGE = (700.0, 1150.0)  # MeV, at low pressure


def select_positive_rows(*columns: np.ndarray) -> list[np.ndarray]:
    """The rows that are positive and finite throughout, by increasing first column."""
    if not all(x.min() > 0 and x.max() < np.inf for x in columns):
        is_kept = np.all([(x > 0) & (x < np.inf) for x in columns], axis=0)
        columns = tuple(column[is_kept] for column in columns)
    order = columns[0].argsort(kind="stable")
    return [column[order] for column in columns]


class RawMatter:
    """Columns of eps and P in unknown units. Each test takes their factors to MeV/fm^3."""

    def __init__(self, energy: np.ndarray, pressure: np.ndarray) -> None:
        self.energy, self.pressure = select_positive_rows(energy, pressure)
        self._peak_ratio = np.maximum.accumulate(ratio := self.pressure / self.energy)
        is_usable = len(ratio) >= MIN_ROWS and ratio[-1] > ratio[:3].min()
        self._end_ratios = (float(ratio[0]), float(ratio[-1])) if is_usable else (np.inf, np.inf)

    def is_dense_matter(self, factors: tuple[float, float], max_ratio: float = 10.0) -> bool:
        scale, (first, last) = factors[1] / factors[0], self._end_ratios
        if not (first * scale < 0.5 and last * scale < max_ratio):
            return False
        if self._peak_ratio[-1] * scale >= _RELATIVISTIC_RATIO:
            onset = int(self._peak_ratio.searchsorted(_RELATIVISTIC_RATIO / scale))
            return bool(
                self.energy[onset] * factors[0] > _ONSET_RANGE[0]
                and self.energy[max(onset - 1, 0)] * factors[0] < _ONSET_RANGE[1]
                and self.energy[0] * factors[0] < _MAX_FIRST_ENERGY
            )
        top = self.energy[-1] * factors[0]
        if not (_EARLY_END_RANGE[0] < top < _EARLY_END_RANGE[1] and last * scale > 1e-6):
            return False
        ratio = self.pressure[-1] * factors[1] / compute_crust_pressure(top)
        return bool(_CRUST_RATIO_RANGE[0] < ratio < _CRUST_RATIO_RANGE[1])

    def is_possible(self, factors: tuple[float, float], max_ratio: float = 10.0) -> bool:
        """A far weaker test, for stated units. It catches only a missing factor such as c^2."""
        scale, (first, last) = factors[1] / factors[0], self._end_ratios
        return first * scale < 1 and 1e-6 < last * scale < 10 * max_ratio


def find_density_unit(
    energy: np.ndarray, pressure: np.ndarray, density: np.ndarray, factors: dict[str, float]
) -> str | None:
    """The unit in which a baryon density obeys d ln(eps/n) = P/eps d ln n, roughly.

    That is enough to tell eps from the rest-mass density.
    """
    energy, pressure, density = select_positive_rows(energy, pressure, density)
    if len(energy) < MIN_ROWS:
        return None
    first = min(int(energy.searchsorted(1.0)), len(energy) - MIN_ROWS)
    ratio, steps = (
        pressure[first:] / energy[first:],
        np.log(density[first + 1 :] / density[first:-1]),
    )
    start, end = float(energy[first] / density[first]), energy[-1] / density[-1]
    expected = 0.5 * (ratio[1:] + ratio[:-1]) @ steps
    # The trapezoidal rule overestimates a convex integrand on wide intervals.
    slack = expected - np.sqrt(ratio[1:] * ratio[:-1]) @ steps
    if not -0.3 * expected - 0.01 - slack < np.log(end / start) - expected < 0.3 * expected + 0.01:
        return None
    low, high = _ENERGY_PER_BARYON_RANGE
    return next((unit for unit, factor in factors.items() if low < start / factor < high), None)


def is_uninformative(density: np.ndarray, energy: np.ndarray) -> bool:
    """Whether a column of baryon densities is empty, or proportional to eps."""
    ratio = np.divide(*select_positive_rows(density, energy))
    return not len(ratio) or bool(np.ptp(ratio) < 1e-3 * ratio[0])
