"""One RK4 step and its error. Its inputs depend only on the EoS, so many stars can share it."""

import math
from typing import NamedTuple

from eos_tov.compiled import device_function
from eos_tov.eos.segments import (
    Segment,
    compute_density,
    compute_energy_and_pressure,
    compute_sound_speed_squared,
)
from eos_tov.solver.equations import (
    FOUR,
    HALF,
    ONE,
    SIX,
    THREE,
    TWO,
    ZERO,
    State,
    compute_initial_conditions,
    compute_quotients,
    compute_surface_observables,
    compute_tov_rhs,
    float32,
)
from eos_tov.solver.status import Status
from eos_tov.solver.step_control import Point

# Errors in the radius grow with the depth of a star's potential over its compactness. That ratio
# is about 1 in a neutron star and 50 at the minimum mass; a star that exceeds this is abandoned.
_MAX_DEPTH_RATIO = float32(5)
_CORE_ETA_FACTOR = float32(1.5)  # the ratio is not tested until eta has fallen by this factor

# Tuned on random EoSs so that the maximum true error of a stable star stays under rtol.
_W_WEIGHT, _Z_WEIGHT, _MATTER_WEIGHT, _MIN_DAMPING = map(float32, (4, 0.5, 4, 0.2))
_CURVATURE_WEIGHT = float32(30)


class Sample(NamedTuple):
    """The matter at an evaluation point of a step."""

    eta: float
    rest_energy: float  # mu_s n, which is dP / d eta
    e: float
    p: float


class Stage(NamedTuple):
    """An RK4 stage: adds weight * k to the sum, and evaluates the next k at offset * k."""

    weight: float
    offset: float
    e: float  # eps and P at that evaluation
    p: float


class Step(NamedTuple):
    """The inputs of one step."""

    stages: tuple[Stage, Stage, Stage]
    last_weight: float
    defect: float
    start_eta: float
    end_eta: float


@device_function
def start_star(segment: Segment, current: Point, step: Step) -> tuple[State, State]:
    e, p = compute_energy_and_pressure(segment, current.eta, current.density)
    cs2 = compute_sound_speed_squared(segment, current.eta)
    return compute_initial_conditions(
        e, p, cs2, segment.exponent / cs2 - ONE, TWO * step.stages[0].offset
    )


@device_function
def compute_rhs_at_point(segment: Segment, current: Point, state: State) -> State:
    e, p = compute_energy_and_pressure(segment, current.eta, current.density)
    return compute_tov_rhs(state, e, p)


@device_function
def sample_matter(segment: Segment, point: Point) -> Sample:
    e, p = compute_energy_and_pressure(segment, point.eta, point.density)
    return Sample(point.eta, segment.surface_potential * point.density, e, p)


@device_function
def compute_defect(start: Sample, middle: Sample, end: Sample) -> float:
    """The error of Simpson's rule for the integral of n d mu, which is dP."""
    mean_rest_energy = (start.rest_energy + FOUR * middle.rest_energy + end.rest_energy) / SIX
    return mean_rest_energy * (end.eta - start.eta) - (end.p - start.p)


@device_function
def build_step(start: Sample, middle: Sample, end: Sample) -> Step:
    width, defect = end.eta - start.eta, compute_defect(start, middle, end)
    # Derivatives are with respect to h, and dh = d eta / (1 + eta) at each evaluation point.
    dh_start, dh = width / (ONE + start.eta), width / (ONE + middle.eta)
    stages = (
        Stage(dh_start / SIX, HALF * dh_start, middle.e, middle.p),
        Stage(dh / THREE, HALF * dh, middle.e, middle.p),
        Stage(dh / THREE, dh, end.e, end.p),
    )
    return Step(stages, width / (SIX * (ONE + end.eta)), defect, start.eta, end.eta)


@device_function
def plan_step(segment: Segment, current: Point, end: Point) -> Step:
    """A step within one segment."""
    eta = HALF * (current.eta + end.eta)
    middle = sample_matter(segment, Point(eta, compute_density(segment, eta)))
    return build_step(sample_matter(segment, current), middle, sample_matter(segment, end))


@device_function
def advance_state(state: State, dh: float, derivative: State) -> State:
    return State(
        state.u + dh * derivative.u, state.w + dh * derivative.w, state.z + dh * derivative.z
    )


@device_function
def is_well_conditioned(state: State, central_eta: float, eta: float) -> bool:
    """False for a NaN state too."""
    return (
        central_eta - _CORE_ETA_FACTOR * eta
        <= _MAX_DEPTH_RATIO * (ONE + central_eta) * state.u * state.w
    )


@device_function
def take_stage(state: State, total: State, k: State, stage: Stage) -> tuple[State, State]:
    """The running RK4 sum, which starts as `state`, and the next derivative."""
    return advance_state(total, stage.weight, k), compute_tov_rhs(
        advance_state(state, stage.offset, k), stage.e, stage.p
    )


@device_function
def estimate_squared_error(
    new: State,
    inverse_ud: float,
    k1: State,
    k4: State,
    k5: State,
    inverse_central_eta: float,
    step: Step,
) -> float:
    """The squared error of a step that ends in `new`, whose derivative is k5.

    dh/6 (k4 - k5) is the usual embedded estimate, free because k5 is the next k1. Two terms
    extend it. It does not detect variation of the EoS within the step, so the mass error of
    Simpson's rule is added. And it can vanish by accident where w has high curvature, just outside
    a small dense core, so the square of that curvature is added. All are weighted by about
    (r/R)^2, since an error near the center has little effect at the surface.
    """
    dh, p = step.last_weight, step.stages[2].p
    inverse_d, inverse_u = new.u * inverse_ud, (new.w + p) * inverse_ud
    height = step.end_eta * inverse_central_eta
    weight, damping = ONE - height, ONE - (ONE - _MIN_DAMPING) * height
    u_error = (k4.u - k5.u) * inverse_u
    w_error = (k4.w - k5.w) * inverse_d * _W_WEIGHT
    z_error = (k4.z - k5.z) * weight * _Z_WEIGHT
    embedded = u_error * u_error + damping * damping * (w_error * w_error + z_error * z_error)
    matter_error = _MATTER_WEIGHT * step.defect * inverse_d * inverse_ud
    curvature = dh * (k5.w - k1.w) * inverse_d * height * height
    curvature_error = _CURVATURE_WEIGHT * curvature * curvature
    squared = dh * dh * embedded + matter_error * matter_error + curvature_error * curvature_error
    return weight * weight * squared


@device_function
def finish_step(
    total: State, k1: State, k4: State, inverse_central_eta: float, step: Step
) -> tuple[State, State, float]:
    """The new state, its derivative, and the fourth power of the step's error."""
    new, e, p = advance_state(total, step.last_weight, k4), step.stages[2].e, step.stages[2].p
    k5, inverse_ud = compute_tov_rhs(new, e, p), compute_quotients(new, p)[0]
    error = estimate_squared_error(new, inverse_ud, k1, k4, k5, inverse_central_eta, step)
    return new, k5, error * error


@device_function
def get_final_status(converged: bool, surface: State, central_eta: float) -> int:
    if not converged:
        return Status.NOT_CONVERGED.value
    is_valid = is_well_conditioned(surface, central_eta, ZERO)
    return Status.OK.value if is_valid else Status.ILL_CONDITIONED.value


@device_function
def finalize_star(
    converged: bool, surface: State, central_eta: float
) -> tuple[int, tuple[float, float, float]]:
    """The status of a star whose integration has ended, with its mass, radius and Lambda."""
    status = get_final_status(converged, surface, central_eta)
    if status == Status.OK.value:
        return status, compute_surface_observables(surface)
    return status, (math.nan, math.nan, math.nan)
