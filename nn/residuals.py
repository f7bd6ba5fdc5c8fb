"""The closest-approach chi^2 of an ensemble, as residuals with their gradients.

A source's chi^2 depends only on the ends of its nearest chord, or of two for a merger. Differences
over those few points give its gradient, at a cost that is linear in the number of sources.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from eos_tov.compiled import kernel
from eos_tov.likelihood.chiral_eft import ChiralEftTerm
from eos_tov.likelihood.closest_approach import (
    Curves,
    MassRadiusGroup,
    MergerGroup,
    PerturbedData,
    SourceGroup,
    build_curves,
)
from eos_tov.likelihood.measurement import Measurement, decorrelate, standardize
from eos_tov.nn.eos_network import CURVE_DENSITY, build_interpolation
from eos_tov.observations.theory import PressureBand

_MAX_PAIRS = 4096  # of a member and a source in one evaluation, which bounds the memory
_STEP = 1e-7


class Residuals(NamedTuple):
    """Of some members and sources. A residual is the root of a source's chi^2."""

    members: slice
    values: np.ndarray  # (members, sources)
    gradient: np.ndarray  # (members, sources, fields, grid points)
    fields: slice  # of the stars on the grid, or of ln P, by which that is taken


@kernel
def _select_chords(
    stars: np.ndarray, allowed: np.ndarray, sources: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """(members, sources). A row of `sources` is two Measurements and their correlation."""
    chords = np.zeros(shifts.shape[:2], np.int64)
    for member in range(len(stars)):
        for source in range(len(sources)):
            x, least, a0, b0 = sources[source], math.inf, 0.0, 0.0
            for point in range(stars.shape[2]):
                a = standardize(Measurement(x[0], x[1], x[2]), stars[member, 0, point])
                b = standardize(Measurement(x[3], x[4], x[5]), stars[member, 1, point])
                a, b = (
                    a - shifts[member, source, 0],
                    decorrelate(a, b, x[6]) - shifts[member, source, 1],
                )
                if point > 0 and allowed[member, point - 1]:
                    da, db = a - a0, b - b0
                    t = min(max(-(a0 * da + b0 * db) / (da * da + db * db + 1e-12), 0.0), 1.0)
                    distance = (a0 + t * da) ** 2 + (b0 + t * db) ** 2
                    if distance < least:
                        least, chords[member, source] = distance, point - 1
                a0, b0 = a, b
    return chords


def _select_points(
    group: SourceGroup, stars: np.ndarray, shifts: np.ndarray, min_mass: float
) -> np.ndarray:
    """(members, sources, points): the indices of the stars that decide each chi^2."""
    allowed = build_curves(stars, min_mass, np).allowed
    if isinstance(group, MassRadiusGroup):
        sources = np.column_stack([*group.mass, *group.radius, group.correlation])
        return _select_chords(stars, allowed, sources, shifts)[..., None] + np.arange(2)
    if isinstance(group, MergerGroup):
        sources = np.zeros((2 * shifts.shape[1], 7))
        sources[:, 0], sources[:, 1:3] = np.ravel(group[:2], order="F"), 1.0
        chords = _select_chords(stars, allowed, sources, np.zeros((len(stars), len(sources), 2)))
        return (chords[..., None] + np.arange(2)).reshape(len(stars), -1, 4)
    return np.broadcast_to(stars[:, 0].argmax(axis=1)[:, None, None], shifts.shape)


def _difference_roots(
    compute_chi_squared: Callable[[np.ndarray], np.ndarray], x: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The root for each row of x, and its gradient by that row."""
    root, size = np.sqrt(compute_chi_squared(x)), x[0].size
    steps = _STEP * np.eye(size).reshape(size, *x.shape[1:])
    shifted = np.sqrt([compute_chi_squared(x + step) for step in steps])
    return root, ((shifted - root) / _STEP).T.reshape(x.shape)


def _linearize_group(
    group: SourceGroup, shifts: np.ndarray, stars: np.ndarray, min_mass: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of a member and a source counts as a member with one source, and a short curve."""
    points, (count, fields, _) = _select_points(group, stars, shifts, min_mass), stars.shape
    ends = stars[np.arange(count)[:, None, None], :, points].swapaxes(2, 3)
    ends = ends.reshape(-1, *ends.shape[2:])
    tiled = tf.nest.map_structure(lambda x: np.tile(x, count)[:, None], group)
    allowed = np.arange(points.shape[2] - 1)[None] % 2 == 0

    def compute_chi_squared(x: np.ndarray) -> np.ndarray:
        curves = Curves(x[:, 0], x[:, 1], allowed, x[:, -1])
        return tiled.compute_chi_squared(curves, shifts.reshape(len(x), 1, -1), np)[:, 0]

    root, by_ends = _difference_roots(compute_chi_squared, ends)
    weights = build_interpolation(CURVE_DENSITY)[points.reshape(len(ends), -1)]
    gradient = by_ends.astype(np.float32) @ weights
    return root.reshape(count, -1), gradient.reshape(*points.shape[:2], fields, -1)


def linearize_sources(
    data: PerturbedData, stars: np.ndarray, min_mass: float
) -> Iterator[Residuals]:
    for group, shifts in data:
        size = max(1, _MAX_PAIRS // shifts.shape[1])
        for members in (slice(start, start + size) for start in range(0, len(stars), size)):
            linearized = _linearize_group(group, shifts[members], stars[members], min_mass)
            yield Residuals(members, *linearized, slice(stars.shape[1]))


def linearize_band(band: PressureBand, log_pressure: np.ndarray) -> Residuals:
    """-2 ln L of the soft bound counts as the chi^2 of one source."""
    term, weights = ChiralEftTerm(band), build_interpolation(band.density).T
    root, gradient = _difference_roots(
        lambda x: -2 * term.evaluate(np.exp(x @ weights)), log_pressure
    )
    return Residuals(slice(None), root[:, None], gradient[:, None, None], slice(-1, None))
