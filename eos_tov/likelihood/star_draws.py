"""A posterior draw of a single source's star, given each EoS.

The stars of an EoS are bisected by their position on its polylines. Each half is chosen in
proportion to the term's own likelihood on it, so every kind of star term is served alike.
"""

from dataclasses import replace

import numpy as np

from eos_tov.compiled import stack_kernel
from eos_tov.likelihood.spans import allocate_parts, append_span, trim_polylines
from eos_tov.likelihood.term import LikelihoodTerm
from eos_tov.solver.polyline import Polylines
from eos_tov.solver.sequences import StellarSequences

_RESOLUTION = 0.5  # chords, times the relative error over 1%: well within the width of a posterior


@stack_kernel
def _cut_polylines(lines: Polylines, starts: np.ndarray, stops: np.ndarray, out: Polylines) -> None:
    span = point = 0
    for eos in range(len(starts)):
        for source in range(lines.span_offsets[eos], lines.span_offsets[eos + 1]):
            start, stop = max(starts[eos], lines.first[source]), min(stops[eos], lines.last[source])
            if start < stop:
                point = append_span(lines, start, stop, lines.weight[source], out, span, point)
                span += 1
        out.span_offsets[eos + 1] = span


def draw_star_positions(
    term: LikelihoodTerm,
    sequences: StellarSequences,
    relative_error: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """A fractional point index for each EoS; NaN if the term's likelihood is zero."""
    lines, offsets = sequences.polylines, sequences.polylines.span_offsets
    is_possible = np.diff(offsets) > 0
    if not is_possible.any():
        return np.full(len(sequences), np.nan)
    starts = np.where(is_possible, lines.first.take(offsets[:-1], mode="clip"), 0.0)
    widths = np.where(is_possible, lines.last[offsets[1:] - 1] - starts, 0.0)
    part = allocate_parts(lines, len(lines.first))
    while widths.max() > _RESOLUTION * min(relative_error / 0.01, 0.5):
        widths, halves = widths / 2, []
        for start in (starts, starts + widths):
            _cut_polylines(lines, start, start + widths, part)
            halves.append(
                term.compute_log_likelihood(replace(sequences, polylines=trim_polylines(part)))
            )
        is_possible &= np.maximum(*halves) > -np.inf
        with np.errstate(invalid="ignore"):
            starts = starts + widths * (rng.logistic(size=len(starts)) < halves[1] - halves[0])
    # The last part may reach past the end of a span, where there is no star.
    span = np.searchsorted(lines.last, starts, side="right").clip(max=len(lines.last) - 1)
    low, high = np.maximum(starts, lines.first[span]), np.minimum(starts + widths, lines.last[span])
    return np.where(is_possible, low + (high - low) * rng.random(len(low)), np.nan)
