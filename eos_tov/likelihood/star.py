"""A star with error bars on its mass and any of its radius, Lambda and moment of inertia.

L = the integral of p(M, R(M)) p(Lambda(M)) p(I(M)) dM over the stable stars. Chords are cut into
straight steps, along which the Gaussian is integrated exactly, however precise a measurement is.
"""

import math

import numpy as np

from eos_tov.compiled import device_function
from eos_tov.likelihood.groups import DeviceTerm, TermData, TermInputs
from eos_tov.likelihood.inertia import add_moments_of_inertia, find_mass_window
from eos_tov.likelihood.measurement import (
    LOG_TWO_PI,
    average_gaussian,
    build_measurement,
    find_closest_offset,
    read_measurement,
)
from eos_tov.likelihood.spans import is_span_within
from eos_tov.likelihood.star_steps import (
    LOG_SCALE,
    QUANTITIES,
    compute_log_source_prior,
    count_steps,
    measure_step,
)
from eos_tov.likelihood.term import compute_required_rtol
from eos_tov.observations.model import Observation
from eos_tov.observations.row_kinds import SOURCE_PRIORS
from eos_tov.solver.polyline import (
    POINT_MASS,
    find_chord,
)

_LAMBDA_SENSITIVITY = 5.0  # Lambda goes as the fifth power of the radius
_NEGLIGIBLE = 40.0  # in chi^2, beyond the largest contribution


@device_function
def _evaluate_star(inputs: TermInputs, eos: int, data: TermData, term: int) -> float:
    """A star whose moment of inertia could not be solved adds nothing."""
    lines, numbers = inputs.polylines, data[0][term]
    window = find_mass_window(lines, eos, read_measurement(numbers, 0))
    # L = total exp(-offset / 2), where `offset` follows the largest contribution.
    total, offset, nearest, position = 0.0, math.inf, math.inf, math.nan
    for span in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
        if not is_span_within(lines, span, window):
            continue
        penalty = -2.0 * math.log(lines.weight[span])
        for chord in range(find_chord(lines, span, window[0]), lines.last[span]):
            light, heavy = lines.points[POINT_MASS, chord], lines.points[POINT_MASS, chord + 1]
            low, high = max(light, window[0]), min(heavy, window[1])
            if light > window[1]:
                break
            if not low < high:
                continue
            length = (high - low) / (heavy - light)
            step_count = count_steps(lines, numbers, chord, length)
            width = length / step_count
            for step in range(step_count):
                start = chord + (low - light) / (heavy - light) + step * width
                stop = min(start + width, chord + 1.0)
                middle, slope, square, height = measure_step(lines, numbers, start, stop)
                t = find_closest_offset(slope, square)
                chi_squared = (
                    max(middle + t * (2.0 * slope + t * square), 0.0) if middle >= 0.0 else math.inf
                )
                if chi_squared < nearest:
                    nearest, position = chi_squared, min(start + (t + 0.5) * width, stop)
                if chi_squared + penalty < offset - 5.0:
                    total *= math.exp(0.5 * (chi_squared + penalty - offset))
                    offset = chi_squared + penalty
                if chi_squared + penalty < offset + _NEGLIGIBLE:
                    exponent = 0.5 * (offset - penalty - middle)
                    peak = start + (0.5 + t * min(square / 12.0, 1.0)) * width
                    exponent -= compute_log_source_prior(lines, numbers, peak)
                    height *= (high - low) / step_count
                    total += height * average_gaussian(exponent, slope, square)
    log_likelihood = (
        math.log(total) - 0.5 * offset + numbers[LOG_SCALE] if total > 0.0 else -math.inf
    )
    return (log_likelihood, nearest, position)[inputs.output]


class StarTerm(DeviceTerm):
    star_count = 1

    def __init__(self, row: Observation) -> None:
        triples, narrowing = row.get_measurements(), math.sqrt(1 - row.correlation**2)
        measurements = [
            build_measurement(*triples[x]) if x in triples else (0, 0, 0) for x in QUANTITIES
        ]
        log_scale, powers = -math.log(narrowing) - 0.5 * len(triples) * LOG_TWO_PI, (0.0, 0.0)
        if row.radius is not None:  # its prior counts relative to that at the medians
            powers = SOURCE_PRIORS[row.prior]
            log_scale += np.dot(powers, np.log([row.mass, row.radius]))
        numbers = [*np.ravel(measurements), row.correlation, 1 / narrowing, *powers, log_scale]
        self.name, self.function, self.arrays = row.name, _evaluate_star, (np.array(numbers),)
        self.prepare = add_moments_of_inertia if "moment_of_inertia" in triples else None
        # A precise mass only selects the star, which needs no tighter tolerance.
        errors = [
            min(x[1:]) / x[0] / (_LAMBDA_SENSITIVITY if name == "tidal_deformability" else 1)
            for name, x in triples.items()
            if name != "mass"
        ]
        self.rtol = compute_required_rtol(narrowing * min(errors))
