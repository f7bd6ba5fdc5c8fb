"""The differentiable loss of the descents: chi^2 of each source's closest approach to a curve.

Samples and grids enter as their error bars, and a merger as its Lambda-tilde. A star's Lambda,
moment of inertia and own prior are ignored: the sampler that follows has them. Each member of an
ensemble has its own perturbation of the data. `xp` is NumPy, or keras.ops for gradients.
"""

from typing import Any, NamedTuple

import numpy as np

from eos_tov.likelihood.max_mass import build_bound_measurement
from eos_tov.likelihood.measurement import Measurement, build_measurement, decorrelate, standardize
from eos_tov.likelihood.merger import MASS_ERROR, build_lambda_tilde_measurement
from eos_tov.observations.mergers import compute_component_masses, compute_lambda_tilde
from eos_tov.observations.model import Observations

_EXCLUDED = 1e12  # the chi^2 of a chord on which no source may lie


class Curves(NamedTuple):
    """A polyline of stars for each member, by rising central density."""

    mass: Any  # (members, points), as is the radius
    radius: Any
    allowed: Any  # (members, points - 1): whether a source may lie on each chord
    log_lambda: Any = None  # only mergers need it


def build_curves(stars: Any, min_mass: float, xp: Any) -> Curves:
    """From (members, 2 or 3, points) M, R and ln Lambda.

    Chords of rising mass above `min_mass` are allowed, and always that of the heaviest star.
    """
    mass, ends = stars[:, 0], stars[:, 0, 1:]
    is_observable = xp.logical_and(ends > mass[:, :-1], ends >= min_mass)
    allowed = xp.logical_or(is_observable, ends >= xp.max(ends, axis=1, keepdims=True))
    return Curves(mass, stars[:, 1], allowed, stars[:, 2] if stars.shape[1] > 2 else None)


def _compute_residuals(measurement: Measurement, x: Any, xp: Any) -> Any:
    """Of x with shape (members, sources or 1, points)."""
    columns = (xp.array(column[..., None], dtype=x.dtype) for column in measurement)
    return standardize(Measurement(*columns), x)


def _find_closest_approach(
    start: tuple[Any, Any], end: tuple[Any, Any], xp: Any
) -> tuple[Any, Any]:
    """The squared distance of chords from the origin, and the fraction along each."""
    (a, b), da, db = start, end[0] - start[0], end[1] - start[1]
    fraction = xp.clip(-(a * da + b * db) / (da * da + db * db + 1e-12), 0.0, 1.0)
    return (a + fraction * da) ** 2 + (b + fraction * db) ** 2, fraction


class MassRadiusGroup(NamedTuple):
    """Every array has an entry for each source, or a row of those for each member."""

    mass: Measurement
    radius: Measurement
    correlation: np.ndarray

    def draw_perturbation(self, rng: np.random.Generator, members: int) -> np.ndarray:
        return rng.standard_normal((members, len(self.correlation), 2))

    def compute_chi_squared(self, curves: Curves, perturbation: Any, xp: Any) -> Any:
        correlation = xp.array(self.correlation[..., None], dtype=curves.mass.dtype)

        def whiten(mass: Any, radius: Any) -> tuple[Any, Any]:
            a = _compute_residuals(self.mass, mass, xp)
            b = decorrelate(a, _compute_residuals(self.radius, radius, xp), correlation)
            return a - perturbation[..., :1], b - perturbation[..., 1:]

        a, b = whiten(curves.mass[:, None], curves.radius[:, None])
        each, _ = _find_closest_approach((a[..., :-1], b[..., :-1]), (a[..., 1:], b[..., 1:]), xp)
        chord = xp.argmin(xp.where(curves.allowed[:, None], each, _EXCLUDED), axis=-1)
        # Once more on the chosen chord alone, so that gradients need not pass over all the others.
        start, end = (
            whiten(*(xp.take_along_axis(x, index, axis=1)[..., None] for x in curves[:2]))
            for index in (chord, chord + 1)
        )
        return _find_closest_approach(start, end, xp)[0][..., 0]


class MassGroup(NamedTuple):
    mass: Measurement

    def draw_perturbation(self, rng: np.random.Generator, members: int) -> np.ndarray:
        return rng.standard_normal((members, len(self.mass.value), 1))

    def compute_chi_squared(self, curves: Curves, perturbation: Any, xp: Any) -> Any:
        """Only a maximum mass below the perturbed mass costs anything."""
        return xp.minimum(self.compute_excess(curves, perturbation, xp), 0.0) ** 2

    def compute_excess(self, curves: Curves, perturbation: Any, xp: Any) -> Any:
        max_mass = xp.max(curves.mass, axis=1)[:, None, None]
        return (_compute_residuals(self.mass, max_mass, xp) - perturbation)[..., 0]


class BoundGroup(MassGroup):
    """Upper bounds on the maximum mass."""

    def compute_chi_squared(self, curves: Curves, perturbation: Any, xp: Any) -> Any:
        return xp.maximum(self.compute_excess(curves, perturbation, xp), 0.0) ** 2


class MergerGroup(NamedTuple):
    heavier: np.ndarray
    lighter: np.ndarray
    lambda_tilde: Measurement

    def draw_perturbation(self, rng: np.random.Generator, members: int) -> np.ndarray:
        return rng.standard_normal((members, len(self.heavier), 1))

    def compute_chi_squared(self, curves: Curves, perturbation: Any, xp: Any) -> Any:
        m1, m2 = (xp.array(m[..., None], dtype=curves.mass.dtype) for m in self[:2])
        (lambda1, mass_cost), (lambda2, _) = (_interpolate_lambda(curves, m, xp) for m in (m1, m2))
        lambda_tilde = compute_lambda_tilde(m2 / m1, lambda1, lambda2)
        residual = _compute_residuals(self.lambda_tilde, lambda_tilde, xp) - perturbation
        return residual[..., 0] ** 2 + mass_cost


def _interpolate_lambda(curves: Curves, mass: Any, xp: Any) -> tuple[Any, Any]:
    """Of the allowed star nearest to each mass; and the chi^2 of its distance from that mass."""
    residual = (curves.mass[:, None] - mass) / MASS_ERROR
    zeros = xp.zeros_like(residual[..., 1:])
    each = _find_closest_approach((residual[..., :-1], zeros), (residual[..., 1:], zeros), xp)
    chord = xp.argmin(xp.where(curves.allowed[:, None], each[0], _EXCLUDED), axis=-1)
    chi_squared, fraction = (xp.take_along_axis(x, chord[..., None], axis=-1)[..., 0] for x in each)
    start, end = (xp.take_along_axis(curves.log_lambda, i, axis=1) for i in (chord, chord + 1))
    return xp.exp(start + fraction * (end - start))[..., None], chi_squared


type SourceGroup = MassRadiusGroup | MassGroup | MergerGroup
type PerturbedData = list[tuple[SourceGroup, Any]]


def group_sources(observations: Observations) -> list[SourceGroup]:
    """By kind, each in the order of its names, so that the file's order does not matter."""
    rows = sorted(observations.stars, key=lambda row: row.name)
    groups: list[SourceGroup] = []
    if with_radius := [row[1:8] for row in rows if row.radius is not None]:
        columns = np.array(with_radius, dtype=float).T
        mass, radius = build_measurement(*columns[:3]), build_measurement(*columns[3:6])
        groups.append(MassRadiusGroup(mass, radius, columns[6]))
    if masses := [row[1:4] for row in rows if row.radius is None]:
        groups.append(MassGroup(build_measurement(*np.array(masses).T)))
    bounds = sorted((row for row in observations.rows if row.is_bound), key=lambda row: row.name)
    if bounds:
        groups.append(
            BoundGroup(Measurement(*np.transpose([*map(build_bound_measurement, bounds)])))
        )
    if mergers := sorted(observations.mergers, key=lambda merger: merger.name):
        pairs = np.array([compute_component_masses(m.chirp_mass, m.mass_ratio) for m in mergers])
        measurements = np.array([build_lambda_tilde_measurement(merger) for merger in mergers])
        groups.append(MergerGroup(pairs[:, 0], pairs[:, 1], Measurement(*measurements.T)))
    return groups


def perturb_data(
    observations: Observations, rng: np.random.Generator, members: int
) -> PerturbedData:
    return [(group, group.draw_perturbation(rng, members)) for group in group_sources(observations)]


def compute_total_chi_squared(data: PerturbedData, curves: Curves, xp: Any) -> Any:
    """Of each member."""
    each = (group.compute_chi_squared(curves, perturbation, xp) for group, perturbation in data)
    return sum(xp.sum(chi_squared, axis=1) for chi_squared in each)
