"""The layout of the CPU driver's work in vector lanes.

A group is up to MAX_SHARED_STARS stars of one EoS, which share their steps. A step is planned in
one lane of a vector over the groups, and taken in vectors over the group's stars, called blocks.
A lane whose star has not started, or was abandoned, holds NaN and is excluded from step control.
"""

from typing import Any, NamedTuple

from eos_tov.eos.segments import Segment
from eos_tov.solver.simd import WIDTH
from eos_tov.solver.step_control import MAX_SHARED_STARS, Point

GROUPS = WIDTH
GROUP_BLOCKS = MAX_SHARED_STARS // WIDTH
BLOCKS, LANES = GROUPS * GROUP_BLOCKS, GROUPS * MAX_SHARED_STARS


class StepRequest(NamedTuple):
    segment: Segment  # at the start
    start: Point
    end: Point  # a density of NaN is yet to be computed


class Lanes(NamedTuple):
    """Stack buffers, and what each of their records is."""

    # A lane for each group.
    requests: Any  # StepRequest
    crossings: Any  # the segments at the middle and the end of a step that crosses edges, or NaN
    ends: Any  # Point
    steps: Any  # Step
    seeds: Any  # (state, derivative) and (eta, 1 / eta) of a star that starts with the step

    # A lane for each star.
    centers: Any  # Point
    central_etas: Any  # (eta, 1 / eta), in the precision of the integration
    errors: Any  # the square of the last step's error

    # Two lanes for each star: a step reads `block`, and writes `block ^ BLOCKS`.
    states: Any
    derivatives: Any
    residuals: Any  # what rounding has removed from the state

    # An entry for each block that takes the step, and one spare.
    blocks: Any  # its index in `states`
    slopes: Any  # three blocks: k2, k3 and k4
    reciprocals: Any  # a block: 1 / uD at the end of the step
