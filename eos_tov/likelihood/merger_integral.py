"""The integral of one merger's likelihood over the pairs of stars of one EoS."""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.likelihood.binary import (
    Binary,
    add_logarithms,
    evaluate_binary,
    find_mass_ratio_range,
    locate_stars,
)
from eos_tov.likelihood.groups import LOG_LIKELIHOOD, TermData, TermInputs
from eos_tov.likelihood.measurement import read_measurement
from eos_tov.likelihood.merger_error_bars import integrate_error_bars
from eos_tov.likelihood.population import MergerPopulation, read_merger_population
from eos_tov.observations.mergers import convert_to_ridge
from eos_tov.solver.polyline import Polylines

# The entries of a merger's `numbers`. A Measurement takes three, and a corner of the grid three.
MASS_RATIO, LAMBDA_TILDE, GRID_LOW, GRID_HIGH = 0, 3, 6, 9
LOG_ERROR_BAR_WEIGHT, GRID_STEP_COUNT, IS_RIDGE = range(12, 15)
CHIRP_NODE_COUNT, LOG_FLOOR, NUMBER_COUNT = range(15, 18)
# The outputs after LOG_LIKELIHOOD. The first of them has no floor.
BARE_LOG_LIKELIHOOD, HEAVIER_POSITION, LIGHTER_POSITION = range(1, 4)


@device_function
def _locate_cell(grid: np.ndarray, numbers: np.ndarray, axis: int, x: float) -> tuple[int, float]:
    """The node below x and the fraction past it; or -1 outside the grid."""
    low, cells = numbers[GRID_LOW + axis], grid.shape[axis] - 1
    position = (x - low) / (numbers[GRID_HIGH + axis] - low) * cells
    return (int(position), position - int(position)) if 0.0 <= position < cells else (-1, 0.0)


@device_function
def _interpolate_density(
    grid: np.ndarray, numbers: np.ndarray, q: float, x: float, y: float
) -> float:
    """p(q, Lambda1 = x, Lambda2 = y)."""
    jacobian = 1.0
    if numbers[IS_RIDGE]:
        x, y, jacobian = convert_to_ridge(q, x, y)
    i, r = _locate_cell(grid, numbers, 0, q)
    j, s = _locate_cell(grid, numbers, 1, x)
    k, t = _locate_cell(grid, numbers, 2, y)
    total = 0.0
    for corner in range(4 if min(i, j, k) >= 0 else 0):
        a, b = corner // 2, corner % 2
        value = grid[i + a, j + b, k] + t * (grid[i + a, j + b, k + 1] - grid[i + a, j + b, k])
        total += (r if a else 1.0 - r) * (s if b else 1.0 - s) * value
    return jacobian * total


@device_function
def _integrate_grid(
    lines: Polylines,
    binary: Binary,
    grid: np.ndarray,
    numbers: np.ndarray,
    low: float,
    high: float,
    total: float,
    target: float,
) -> tuple[float, float]:
    """By the midpoint rule. The arguments and results are those of `integrate_error_bars`."""
    origin, top = numbers[GRID_LOW], numbers[GRID_HIGH]
    width, low, high = (top - origin) / numbers[GRID_STEP_COUNT], max(low, origin), min(high, top)
    step, part, offset = int((low - origin) / width), 0.0, math.nan
    remaining = math.inf
    while low < high:
        step += 1
        end = min(max(origin + step * width, low), high)
        lambda1, lambda2, log_prior = evaluate_binary(lines, binary, 0.5 * (low + end))
        if math.isnan(offset):  # the prior's scale, which keeps the sum within a float's range
            offset = log_prior + 300.0 * (binary.population.inverse_width > 0.0)
            remaining = math.exp(target - offset) * -math.expm1(total - target)
        value = (end - low) * _interpolate_density(
            grid, numbers, 0.5 * (low + end), lambda1, lambda2
        )
        value *= math.exp(log_prior - offset)
        if part + value > remaining:
            return target, low + (end - low) * (remaining - part) / value
        low, part = end, part + value
    return add_logarithms(total, offset + math.log(part)) if part > 0.0 else total, math.nan


@device_function
def integrate_merger(
    lines: Polylines,
    eos: int,
    population: MergerPopulation,
    numbers: np.ndarray,
    chirp_nodes: np.ndarray,
    grid: np.ndarray,
    target: float,
) -> tuple[float, float, float]:
    """ln L; and the positions of both stars where its running sum passes `target`, or NaN.

    Each row of `chirp_nodes` is a chirp mass and the logarithm of its weight.
    """
    ratio, tidal = read_measurement(numbers, MASS_RATIO), read_measurement(numbers, LAMBDA_TILDE)
    total, first, stop = -math.inf, lines.span_offsets[eos], lines.span_offsets[eos + 1]
    for node in range(chirp_nodes.shape[0]):
        for pair in range((stop - first) ** 2):
            one, two = first + pair // (stop - first), first + pair % (stop - first)
            # The factor 2 counts either star as the heavier.
            weight = chirp_nodes[node, 1] + math.log(2.0 * lines.weight[one] * lines.weight[two])
            binary, q = Binary(chirp_nodes[node, 0], one, two, population, weight), math.nan
            low, high = find_mass_ratio_range(lines, binary)
            if low < high and numbers[GRID_STEP_COUNT] > 0:
                total, q = _integrate_grid(lines, binary, grid, numbers, low, high, total, target)
            if low < high and math.isnan(q) and numbers[LOG_ERROR_BAR_WEIGHT] > -math.inf:
                weight += numbers[LOG_ERROR_BAR_WEIGHT]
                binary = Binary(binary.chirp_mass, one, two, population, weight)
                total, q = integrate_error_bars(
                    lines, binary, ratio, tidal, low, high, total, target
                )
            if not math.isnan(q):
                _, heavier, lighter = locate_stars(lines, binary, q)
                return total, heavier, lighter
    return total, math.nan, math.nan


@device_function
def evaluate_merger(inputs: TermInputs, eos: int, data: TermData, term: int) -> float:
    """The result of `integrate_merger` that `inputs.output` selects. ln L gets its floor."""
    lines, numbers, targets = inputs.polylines, data[0][term], inputs.targets
    population = read_merger_population(inputs.merger_populations, eos)
    chirp_nodes, target = (
        data[1][term, : int(numbers[CHIRP_NODE_COUNT])],
        targets[eos % len(targets)],
    )
    results = integrate_merger(lines, eos, population, numbers, chirp_nodes, data[2][term], target)
    if inputs.output == LOG_LIKELIHOOD and lines.span_offsets[eos] < lines.span_offsets[eos + 1]:
        return add_logarithms(results[0], numbers[LOG_FLOOR])
    return results[max(inputs.output - BARE_LOG_LIKELIHOOD, 0)]
