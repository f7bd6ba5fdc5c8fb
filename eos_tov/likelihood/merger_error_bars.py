"""The integral over q of Gaussians in q and in Lambda-tilde, however narrow either is.

Steps shrink until Lambda-tilde is linear on them, and each is integrated exactly. Every integral
adds to a running `total` of logarithms, and stops at the q where that passes `target`, which is how
a posterior q is drawn. It gives the total, and that q or NaN.
"""

import math
from typing import NamedTuple

from eos_tov.compiled import device_function
from eos_tov.likelihood.binary import Binary, add_logarithms, evaluate_binary
from eos_tov.likelihood.measurement import (
    SQRT_HALF,
    SQRT_HALF_PI,
    Measurement,
    compute_log_integral,
    standardize,
)
from eos_tov.observations.mergers import compute_lambda_tilde
from eos_tov.solver.polyline import Polylines

_MAX_STEP, _MIN_STEP = 0.14, 1e-5  # in q
_MAX_SAG, _RELATIVE_SAG = 0.08, 0.005  # of Lambda-tilde at the middle of a step, in sigmas
# In the chi^2 of q beyond that of the nearest allowed q, which is the depth of a step.
_MIN_DEPTH, _MAX_DEPTH, _FREE_MISFIT, _NEGLIGIBLE = 7.0, 64.0, 4.0, 10.0
_MAX_EXTENT = 3.0  # chords


class Quadratic(NamedTuple):
    """value + slope t - curvature t^2 / 2"""

    value: float
    slope: float
    curvature: float


class Node(NamedTuple):
    q: float
    excess: float  # of Lambda-tilde over its median
    lambda1: float
    log_prior: float


class Chord(NamedTuple):
    """scale exp(exponent) p(Lambda-tilde), whose excess is excess + change t, up to t = extent."""

    exponent: Quadratic
    scale: float
    excess: float
    change: float
    extent: float


@device_function
def _add_gaussian(exponent: Quadratic, residual: float, change: float) -> Quadratic:
    """Times exp(-r^2 / 2), with r = residual + change t."""
    value, slope, curvature = exponent
    return Quadratic(value - 0.5 * residual**2, slope - residual * change, curvature + change**2)


@device_function
def _integrate_exponential(exponent: Quadratic, scale: float, start: float, stop: float) -> float:
    """ln of the integral of scale exp(exponent) dt."""
    middle, width = 0.5 * (start + stop), stop - start
    value = exponent.value + middle * (exponent.slope - 0.5 * middle * exponent.curvature)
    slope = (exponent.slope - middle * exponent.curvature) * width
    curvature = exponent.curvature * width * width
    if curvature + slope * slope < 1.0:
        return value + math.log(scale * width * (1.0 + (slope * slope - curvature) / 24.0))
    root = math.sqrt(max(curvature, 1e-4))
    center = abs(slope) / root
    value, low, high = value + 0.5 * center * center, center - 0.5 * root, center + 0.5 * root
    if low > 25.0:
        return value + compute_log_integral(low, high) + math.log(scale * width / root)
    # The same with one logarithm in place of five, which halves the cost of a merger.
    difference = math.erfc(low * SQRT_HALF) - math.erfc(high * SQRT_HALF)
    return value + math.log(difference * SQRT_HALF_PI * scale * width / root)


@device_function
def _integrate_chord(
    chord: Chord, tidal: Measurement, total: float, target: float
) -> tuple[float, float]:
    """It is cut where Lambda-tilde passes its median, if the error changes there."""
    exponent, scale, excess, change, extent = chord
    is_skewed = change != 0.0 and tidal.inverse_minus != tidal.inverse_plus
    cut = -excess / change if is_skewed else extent
    start, stop = 0.0, cut if 0.0 < cut < extent else extent
    while start < extent:
        is_below = excess + 0.5 * (start + stop) * change < 0.0
        height = tidal.inverse_minus if is_below else tidal.inverse_plus
        part = _add_gaussian(exponent, height * excess, height * change)
        before, low, high, end = total, start, stop, stop
        for _ in range(30):  # a bisection for the target, if the first pass exceeds it
            total = add_logarithms(before, _integrate_exponential(part, scale * height, start, end))
            if end == stop and not total > target:
                break
            low, high = (low, end) if total > target else (end, high)
            end = 0.5 * (low + high)
        if end < stop:
            return total, end
        start, stop = stop, extent
    return total, math.nan


@device_function
def _evaluate_node(lines: Polylines, binary: Binary, tidal: Measurement, q: float) -> Node:
    lambda1, lambda2, log_prior = evaluate_binary(lines, binary, q)
    return Node(q, compute_lambda_tilde(q, lambda1, lambda2) - tidal.value, lambda1, log_prior)


@device_function
def _measure_sag(first: Node, middle: Node, last: Node, tidal: Measurement) -> float:
    """How far Lambda-tilde is from linear on a step, over what is allowed."""
    sag = abs(middle.excess - 0.5 * (first.excess + last.excess))
    # Near Mmax, Lambda1 has a root singularity, whose sag could cancel the smooth one.
    sag = max(sag, 0.4 * abs(middle.lambda1 - math.sqrt(first.lambda1 * last.lambda1)))
    distance = min(abs(first.excess), abs(last.excess)) if first.excess * last.excess > 0.0 else 0.0
    return sag / (
        _MAX_SAG / max(tidal.inverse_minus, tidal.inverse_plus) + _RELATIVE_SAG * distance
    )


@device_function
def _build_chord(
    first: Node, middle: Node, last: Node, half: int, median: float, height: float, extent: float
) -> Chord:
    """Of one half of a step. `median` and `height` are those of the Gaussian in q."""
    start, end = (middle, last) if half else (first, middle)
    curvature = 2.0 * middle.log_prior - first.log_prior - last.log_prior
    prior = Quadratic(start.log_prior, end.log_prior - start.log_prior + 0.5 * curvature, curvature)
    width = end.q - start.q
    # A sixth of the step's sag is the mean distance of the curve from each half's chord.
    shift = (middle.excess - 0.5 * (first.excess + last.excess)) / 6.0
    return Chord(
        _add_gaussian(prior, height * (start.q - median), height * width),
        abs(width) * height / (2.0 * math.pi),
        start.excess + shift,
        end.excess - start.excess,
        extent if half else 1.0,
    )


@device_function
def _integrate_outward(
    lines: Polylines,
    binary: Binary,
    ratio: Measurement,
    tidal: Measurement,
    first: Node,
    stop: float,
    total: float,
    target: float,
) -> tuple[float, float]:
    """From `first`, at the nearest allowed q to its median, toward `stop`."""
    height = ratio.inverse_minus if first.q + stop < 2.0 * ratio.value else ratio.inverse_plus
    nearest, step = standardize(ratio, first.q) ** 2, min(_MAX_STEP, 4.0 / height)
    least_misfit, middle, last = standardize(tidal, first.excess + tidal.value) ** 2, first, first
    while True:
        remaining = stop - first.q
        end = stop if abs(remaining) < 1.1 * step else first.q + math.copysign(step, remaining)
        width = 0.5 * (end - first.q)
        for node in range(2):
            middle, last = last, _evaluate_node(lines, binary, tidal, end if node else end - width)
        error = _measure_sag(first, middle, last, tidal)
        if error > 1.0 and abs(width) > _MIN_STEP:
            step = 2.0 * abs(width) * max(0.25, min(0.7, 0.8 / math.sqrt(error)))
            continue
        depth = standardize(ratio, end) ** 2 - nearest
        misfit = standardize(tidal, last.excess + tidal.value) ** 2
        least_misfit = min(least_misfit, depth + misfit)
        # Further on, the integrand can regain its misfit, and what the prior has been gaining.
        gain = max(least_misfit - _FREE_MISFIT, 0.0) + 4.0 * max(
            last.log_prior - first.log_prior - 0.5, 0.0
        )
        is_last = end == stop or depth > min(_MIN_DEPTH + gain, _MAX_DEPTH)
        # The last chord is extended over the tail.
        extent = min(1.0 + (stop - end) / width, _MAX_EXTENT) if is_last else 1.0
        for half in range(2):
            chord = _build_chord(first, middle, last, half, ratio.value, height, extent)
            total, t = _integrate_chord(chord, tidal, total, target)
            if not math.isnan(t):
                return total, first.q + (half + t) * width
        if is_last:
            return total, math.nan
        first, step = last, min(_MAX_STEP, 2.0 * step) if error < 0.2 else step


@device_function
def integrate_error_bars(
    lines: Polylines,
    binary: Binary,
    ratio: Measurement,
    tidal: Measurement,
    low: float,
    high: float,
    total: float,
    target: float,
) -> tuple[float, float]:
    """Over q from `low` to `high`. The part of its Gaussian above q = 1 is reflected there."""
    direct = standardize(ratio, min(max(ratio.value, low), high)) ** 2
    for _ in range(2):
        start = min(max(ratio.value, low), high)
        if standardize(ratio, start) ** 2 > direct + _NEGLIGIBLE:
            break
        first = _evaluate_node(lines, binary, tidal, start)
        for side in range(1 if start == low else 0, 1 if start == high else 2):
            stop = high if side else low
            total, q = _integrate_outward(lines, binary, ratio, tidal, first, stop, total, target)
            if not math.isnan(q):
                return total, q
        ratio = Measurement(2.0 - ratio.value, ratio.inverse_plus, ratio.inverse_minus)
    return total, math.nan
