"""Mass distributions whose parameters are fitted with the EoS.

    stars:    p(M)      ~ w N(M; mu, sigma) + (1 - w) M^-alpha, each part normalized
    mergers:  p(m1, m2) ~ N(m1; mu, sigma) N(m2; mu, sigma) (m2 / m1)^beta

Each holds from its `min_mass` to `max_mass_fraction` times Mmax, and is normalized there.
"""

import math
from typing import NamedTuple

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.solver.backend import Array, Backend
from eos_tov.solver.polyline import POINT_MASS, Polylines

BIN_WIDTH = 0.025  # Msun: the density of stars is constant within a bin
_PAIR_STEPS = 96  # of the integral that normalizes the density of mergers
_LOWEST_MASS = 0.2  # Msun


class Hyperprior(NamedTuple):
    low: float
    high: float
    is_logarithmic: bool = False
    ceiling: float = math.inf  # values above it are clipped to it


EDGE_FRACTION = "max_mass_fraction"
# Half of the prior has the population reach Mmax, as when heavier stars collapse.
_EDGES = {
    "min_mass": Hyperprior(_LOWEST_MASS, 1.4),
    EDGE_FRACTION: Hyperprior(0.5, 1.5, ceiling=1.0),
}
STAR_HYPERPRIORS = {
    **_EDGES,
    "peak_mean": Hyperprior(1.1, 1.6),
    "peak_width": Hyperprior(0.05, 0.3, True),
    "peak_fraction": Hyperprior(0.0, 1.0),
    "power_index": Hyperprior(-4.0, 6.0),
}
MERGER_HYPERPRIORS = {
    **_EDGES,
    "mean": Hyperprior(1.0, 2.5),
    # Wide enough to hold a uniform distribution, whose edge a falling one would overestimate.
    "width": Hyperprior(0.05, 30.0, True),
    "pairing_index": Hyperprior(-2.0, 6.0),
}


class MergerPopulation(NamedTuple):
    min_mass: float
    max_mass: float
    mean: float
    inverse_width: float
    pairing_index: float
    log_scale: float  # normalizes the density


# 1 per Msun for each star
FLAT_MERGER_POPULATION = np.array([MergerPopulation(0.0, math.inf, 0.0, 0.0, 0.0, 0.0)])


@device_function
def read_merger_population(populations: np.ndarray, eos: int) -> MergerPopulation:
    """From a row for each EoS, or one row for all."""
    x, row = populations, eos % populations.shape[0]
    return MergerPopulation(x[row, 0], x[row, 1], x[row, 2], x[row, 3], x[row, 4], x[row, 5])


@device_function
def compute_log_pair_density(population: MergerPopulation, heavier: float, q: float) -> float:
    """Per Msun^2, with either star counted as the first."""
    if population.inverse_width == 0.0:
        return population.log_scale
    squares = (heavier - population.mean) ** 2 + (q * heavier - population.mean) ** 2
    exponent = population.pairing_index * math.log(q) - 0.5 * squares * population.inverse_width**2
    return population.log_scale + exponent


@device_function
def normalize_merger_population(
    lines: Polylines, eos: int, parameters: np.ndarray, out: np.ndarray
) -> None:
    """From the values of MERGER_HYPERPRIORS to the fields of a MergerPopulation."""
    low, high = math.inf, 0.0
    for span in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        low = min(low, lines.points[POINT_MASS, lines.first[span]])
        high = max(high, lines.points[POINT_MASS, lines.last[span]])
    low, high = max(low, parameters[0]), high * parameters[1]
    mean, width, index = parameters[2], parameters[3], parameters[4]
    out[0], out[1], out[2], out[3], out[4], out[5] = low, high, mean, 1.0 / width, index, 0.0
    if low < high:
        # The midpoint rule, over the masses at which the Gaussian is not negligible.
        nearest = min(max(mean, low), high)
        offset = ((nearest - mean) / width) ** 2
        reach = width * math.sqrt(offset + 30.0)
        start, stop = max(low, mean - reach), min(high, mean + reach)
        step, lighter, total = (stop - start) / _PAIR_STEPS, 0.0, 0.0
        for node in range(_PAIR_STEPS):
            mass = start + (node + 0.5) * step
            density = step * math.exp(0.5 * (offset - ((mass - mean) / width) ** 2))
            power = mass**index
            total += density * (2.0 * lighter / power + density)
            lighter += density * power
        out[5] = offset - math.log(total)


@device_function
def _normalize_row(lines: Polylines, eos: int, rows: tuple[np.ndarray, np.ndarray]) -> None:
    normalize_merger_population(lines, eos, rows[0][eos], rows[1][eos])


def build_merger_populations(backend: Backend, lines: Polylines, parameters: Array) -> Array:
    out = backend.allocate("merger populations", (len(parameters), len(MergerPopulation._fields)))
    backend.run(_normalize_row, len(parameters), lines, (parameters, out))
    return out
