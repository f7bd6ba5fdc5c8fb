"""Plans the next step of every group at once, with the EoS evaluated in float64 vectors."""

import math
from typing import Any

from eos_tov.compiled import device_function
from eos_tov.eos.segments import FIELDS, Segment
from eos_tov.solver.equations import select
from eos_tov.solver.lanes import Lanes
from eos_tov.solver.simd_buffers import load_block, store_block
from eos_tov.solver.simd_math import compute_densities
from eos_tov.solver.step_control import Point
from eos_tov.solver.stepping import Sample, build_step, compute_defect, sample_matter, start_star

NO_CROSSING = (Segment._make([math.nan] * FIELDS),) * 2


@device_function
def _select_segment(condition: Any, a: Segment, b: Segment) -> Segment:
    return Segment(
        select(condition, a[0], b[0]),
        select(condition, a[1], b[1]),
        select(condition, a[2], b[2]),
        select(condition, a[3], b[3]),
        select(condition, a[4], b[4]),
        select(condition, a[5], b[5]),
    )


@device_function
def plan_steps(lanes: Lanes, has_new_stars: bool, has_open_ends: bool, has_crossings: bool) -> None:
    """Fill `ends`, `steps` and `seeds`. The flags tell whether any group needs that work."""
    segment, start, end = load_block(lanes.requests, 0)
    if has_open_ends:
        density = compute_densities(segment, end.eta)
        end = Point(end.eta, select(end.density >= 0.0, end.density, density))
    is_crossing = load_block(lanes.crossings, 0)[1].eta < segment.eta
    middle_segment = end_segment = segment
    if has_crossings:
        middle_segment, end_segment = load_block(lanes.crossings, 0)
        middle_segment = _select_segment(is_crossing, middle_segment, segment)
        end_segment = _select_segment(is_crossing, end_segment, segment)
        store_block(lanes.crossings, 0, NO_CROSSING)
    eta = 0.5 * (start.eta + end.eta)
    first, last = sample_matter(segment, start), sample_matter(end_segment, end)
    middle = sample_matter(middle_segment, Point(eta, compute_densities(middle_segment, eta)))
    if has_crossings:
        # Simpson's rule is of low order across a kink. This eps makes the shell's mass exact.
        excess = 1.5 * (1.0 + eta) * compute_defect(first, middle, last) / (end.eta - start.eta)
        energy = select(is_crossing, middle.e - excess, middle.e)
        middle = Sample(eta, middle.rest_energy, energy, middle.p)
    step = build_step(first, middle, last)
    store_block(lanes.ends, 0, end)
    store_block(lanes.steps, 0, step)
    if has_new_stars:
        seed = start_star(segment, start, step)
        store_block(lanes.seeds, 0, (seed, (start.eta, 1.0 / start.eta)))
