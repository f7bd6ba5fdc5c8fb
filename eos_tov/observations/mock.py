"""Mock observations of a known EoS: stars with a mass and a radius, and mergers."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from eos_tov.defaults import MOCK_MASSES, MOCK_NOISE, MOCK_STARS
from eos_tov.eos.model import EquationOfState, check_eos
from eos_tov.errors import require
from eos_tov.observations.mergers import Merger, compute_lambda_tilde
from eos_tov.observations.model import Observation, Observations
from eos_tov.observations.validation import MAX_SOURCES
from eos_tov.priors.draws import check_seed
from eos_tov.solver.family import Family, solve_family

MIN_MOCK_MASS = 1.0  # Msun
EXACT_ERROR = 0.002  # the relative error stated for points that have no noise
MAX_NOISE = 0.2
_MERGER_ERRORS = ("equal", "distance")
_CLUSTER_MEAN, _CLUSTER_STD = 1.35, 0.09  # Msun, as of the Galactic double neutron stars
_HEAVY_MASS, _HEAVY_FRACTION = 2.05, 0.98  # Msun, or this fraction of Mmax if that is less
# The weight, mean and width of each Gaussian of the Galactic pulsars (Farr & Chatziioannou 2020).
_GAUSSIANS = {
    "clustered": [(1.0, _CLUSTER_MEAN, _CLUSTER_STD)],
    "bimodal": [(0.64, 1.352, 0.08), (0.36, 1.88, 0.3)],
}


@dataclass(frozen=True)
class MockDesign:
    """The options of `mock`, checked."""

    stars: int | None = None
    mergers: int = 0
    noise: float = MOCK_NOISE
    masses: str = "uniform"
    even: bool = False
    mass_range: Sequence[float] | None = None
    lambda_tilde_error: float | None = None
    mass_ratio_error: float | None = None
    merger_errors: str = "equal"

    @property
    def star_count(self) -> int:
        return (0 if self.mergers else MOCK_STARS) if self.stars is None else self.stars

    @property
    def min_mass(self) -> float:
        return MIN_MOCK_MASS if self.mass_range is None else self.mass_range[0]

    def __post_init__(self) -> None:
        vars(self).update(stars=self.star_count, masses=self.masses.lower())
        vars(self).update(merger_errors=self.merger_errors.lower())
        for name, choices in ("masses", MOCK_MASSES), ("merger_errors", _MERGER_ERRORS):
            value = getattr(self, name)
            require(
                value in choices, f"unknown `{name}` {value!r}. Choose from {', '.join(choices)}."
            )
        require(
            not self.even or (self.masses == "uniform" and self.stars),
            "`even` spaces the uniform masses of stars. Leave out `masses`, and give `stars`.",
        )
        counts = self.star_count, self.mergers
        require(
            all(isinstance(x, Integral) and x >= 0 for x in counts)
            and 1 <= sum(counts) <= MAX_SOURCES,
            f"`stars` must number 1 to {MAX_SOURCES} with `mergers`, not {counts}.",
        )
        require(
            self.noise == 0 or 1e-5 <= self.noise <= MAX_NOISE,
            f"`noise` is a fraction: 0, or 1e-5 to {MAX_NOISE} (0.05 is 5%), not {self.noise:g}.",
        )
        if self.mass_range is not None:
            bounds = np.ravel(self.mass_range).astype(float).tolist()
            require(
                len(bounds) == 2 and 0.7 <= bounds[0] < bounds[1] < np.inf,
                f"`mass_range` must be two rising masses from 0.7 Msun up, not {bounds}.",
            )
            vars(self).update(mass_range=tuple(bounds))
        for name, low, high in ("lambda_tilde_error", 0.1, 1e4), ("mass_ratio_error", 1e-4, 0.2):
            error = getattr(self, name)
            require(
                error is None or (self.mergers and low <= error <= high),
                f"`{name}` is an error of `mergers`, from {low:g} to {high:g}, not {error}.",
            )
        require(self.mergers or self.merger_errors == "equal", "`merger_errors` needs `mergers`.")


def _draw_masses(
    rng: np.random.Generator, count: int, low: float, high: float, masses: str
) -> np.ndarray:
    if masses == "uniform":
        return rng.uniform(low, high, count)
    grid = np.linspace(low, high, 4001)
    middle = (grid[1:] + grid[:-1]) / 2
    density = sum(w / s * np.exp(-0.5 * ((middle - m) / s) ** 2) for w, m, s in _GAUSSIANS[masses])
    cumulative = np.append(0, np.cumsum(density))
    return np.interp(rng.random(count) * cumulative[-1], cumulative, grid)


def _draw_star_masses(rng: np.random.Generator, design: MockDesign, high: float) -> np.ndarray:
    count, low = design.star_count, design.min_mass
    if design.even:
        return np.linspace(low, high, count)
    if design.masses != "clustered":
        return np.sort(_draw_masses(rng, count, low, high, design.masses))
    heavy = max(low, min(_HEAVY_MASS, _HEAVY_FRACTION * high))
    cluster = rng.normal(_CLUSTER_MEAN, _CLUSTER_STD, count - 1)
    return np.sort(np.append(np.clip(cluster, low, heavy), heavy))


def _draw_scatter(rng: np.random.Generator, count: int) -> np.ndarray:
    """The cut at four sigma keeps even the noisiest mass positive."""
    return np.clip(rng.standard_normal((count, 2)), -4, 4)


def _observe_stars(
    rng: np.random.Generator, design: MockDesign, family: Family, high: float
) -> list[Observation]:
    masses = _draw_star_masses(rng, design, high)
    true = np.array([(mass, family.at_mass(mass, twin=0).radius) for mass in masses])
    observed = true * (1 + design.noise * _draw_scatter(rng, len(true)))
    numbers = np.column_stack([observed, true * (design.noise or EXACT_ERROR)]).round(7).tolist()
    return [
        Observation(f"mock {i:03d}", mass, dm, dm, radius, dr, dr)
        for i, (mass, radius, dm, dr) in enumerate(numbers, start=1)
    ]


def _observe_mergers(
    rng: np.random.Generator, design: MockDesign, family: Family, high: float
) -> list[Merger]:
    count, relative_error = design.mergers, design.noise or EXACT_ERROR
    masses = _draw_masses(rng, 2 * count, design.min_mass, high, design.masses)
    m2, m1 = np.sort(masses.reshape(count, 2), axis=1).T
    lambdas = ([family.at_mass(x, twin=0).tidal_deformability for x in m] for m in (m1, m2))
    q = m2 / m1
    lambda_tilde = compute_lambda_tilde(q, *map(np.array, lambdas))
    # Errors grow with the distance, whose cube is uniform.
    scale = np.cbrt(1 - rng.random(count)) if design.merger_errors == "distance" else np.ones(count)
    q_error = scale * (design.mass_ratio_error or relative_error)
    tidal_error = scale * (design.lambda_tilde_error or relative_error * lambda_tilde)
    if design.noise:
        scatter = _draw_scatter(rng, count)
        # An error bar is a posterior under flat masses, whose density in q shifts its median.
        q = q + q_error * scatter[:, 0] + q_error**2 * (0.4 / (1 + q) - 1.2 / q)
        q, lambda_tilde = (
            np.maximum(1 - abs(1 - q), 0.1),
            lambda_tilde + tidal_error * scatter[:, 1],
        )
    chirp_mass = (m1 * m2) ** 0.6 / (m1 + m2) ** 0.2
    rows = np.column_stack([chirp_mass, q, q_error, lambda_tilde, tidal_error]).round(7).tolist()
    return [
        Merger(f"merger {i:03d}", chirp, 0.0, ratio, tidal, error, error, None, dq, dq)
        for i, (chirp, ratio, dq, tidal, error) in enumerate(sorted(rows), start=1)
    ]


def draw_mock(eos: EquationOfState, design: MockDesign, seed: int) -> Observations:
    require(
        not check_eos(eos).is_batch, "a mock needs one EoS. Pick it from the batch with eos[i]."
    )
    rng, family = np.random.default_rng(check_seed(seed)), solve_family(eos)
    # A fit excludes acausal stars, so a mock has none.
    max_mass = float(np.fmin(family.max_mass, family.causal_limit_star.mass))
    require(
        max_mass > design.min_mass,
        f"the maximum mass is {max_mass:.3f} Msun, and mock stars start at {design.min_mass:g}.",
    )
    high = min(max_mass, design.mass_range[1] if design.mass_range else np.inf)
    stars = _observe_stars(rng, design, family, high) if design.stars else []
    mergers = _observe_mergers(rng, design, family, high) if design.mergers else []
    return Observations.restore(stars, mergers=mergers)


def mock(
    eos: EquationOfState,
    *,
    stars: int | None = None,
    mergers: int = 0,
    noise: float = MOCK_NOISE,
    seed: int = 0,
    masses: str = "uniform",
    even: bool = False,
    mass_range: Sequence[float] | None = None,
    lambda_tilde_error: float | None = None,
    mass_ratio_error: float | None = None,
    merger_errors: str = "equal",
) -> Observations:
    """Stable, causal stars from 1 Msun to Mmax, or within `mass_range`: 11, or none with `mergers`.

    `masses` is "uniform", "clustered" (1.35 +- 0.09 Msun, and one heavy pulsar) or "bimodal".
    A mass, radius or Lambda-tilde is scattered by `noise` times its true value, which is its stated
    error, and a mass ratio by `noise`. Two options set a merger's absolute errors instead. With
    `merger_errors="distance"` they are those at the edge of a uniformly filled volume.
    Of twin stars, the less dense is taken.
    """
    design = MockDesign(
        stars,
        mergers,
        noise,
        masses,
        even,
        mass_range,
        lambda_tilde_error,
        mass_ratio_error,
        merger_errors,
    )
    return draw_mock(eos, design, seed)
