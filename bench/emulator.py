"""Compares an emulator with the solver on the same EoSs, for values and for gradients."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import typer

from eos_tov.api.emulators import load_emulator
from eos_tov.bench.timing import measure_best_times, time_call
from eos_tov.derivatives.grid_pressures import GridPressures
from eos_tov.derivatives.jacobian import compute_jacobian
from eos_tov.eos.built_in import NAMES
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.segments import DENSITY
from eos_tov.eos.spec import SegmentSpec, SegmentType, build_spec, integrate_spec
from eos_tov.nn.accuracy import compute_emulator_errors, select_evaluated_stars
from eos_tov.nn.prediction import Emulator
from eos_tov.priors.draws import draw_eos
from eos_tov.priors.joined import JoinedCrustPrior
from eos_tov.priors.registry import PRIORS
from eos_tov.solver.stability import find_stable_intervals, find_stable_stars
from eos_tov.solver.stars import Stars, solve_stars
from eos_tov.tables.load import load_eos

BATCH_SIZES = (1, 500, 100_000)
_TRUTH_RTOL = 1e-7
_VALUE_SAMPLE_SIZE, _GRADIENT_SAMPLE_SIZE = 500, 64
_REPEAT_BELOW_SECONDS = 0.3
_MIN_EOS_PER_CALL = 256  # with fewer, Python's overhead dominates
_JACOBIAN_CHUNK_SIZE = 10_000  # EoSs whose Jacobians are held at once

Row = dict[str, Any]


class _Task(NamedTuple):
    name: str
    solver: Callable[[EquationOfState, np.ndarray], object]  # of the EoSs and their pressures
    emulator: Callable[[np.ndarray], object]
    accuracy_report: Row


def _choose_prior(emulator: Emulator) -> str:
    """That of its training. Pressures do not determine an EoS of `wide`, which draws its crust."""
    trained = emulator.record["dataset"]["prior"]
    return "mixed" if trained == "wide" else trained


def _draw_unseen_eos(
    emulator: Emulator, count: int, seed: int, prior: str | None = None
) -> EquationOfState:
    dataset = emulator.record["dataset"]
    name = prior or _choose_prior(emulator)
    is_joined = issubclass(PRIORS[name], JoinedCrustPrior)
    options = {key: dataset.get(key) for key in ("crust", "saturation_density") if is_joined}
    return draw_eos(name, count, seed=seed + (seed == dataset["seed"]), **options)


def _draw_evaluation_set(
    emulator: Emulator, count: int, seed: int, prior: str | None = None
) -> tuple[EquationOfState, Stars, np.ndarray]:
    """EoSs that pass its dataset's mass cut, their true stars, and which of those are stable."""
    for draws in (2 * count, 20 * count, 200 * count):
        eos = _draw_unseen_eos(emulator, draws, seed, prior)
        passes_cut = (
            solve_stars(eos, emulator.density).mass >= emulator.record["dataset"]["mass_cut"]
        )
        eos = eos[passes_cut.any(axis=1)][:count]
        if len(eos) == count:
            break
    truth = solve_stars(eos, emulator.density, rtol=_TRUTH_RTOL)
    return eos, truth, find_stable_stars(find_stable_intervals(truth, _TRUTH_RTOL))


def measure_accuracy(
    emulator: Emulator, count: int, seed: int, prior: str | None = None, *, whole_eos: bool = False
) -> Row:
    """The errors on unseen EoSs. The emulator gets their pressures on its grid, or all of them."""
    eos, truth, stable = _draw_evaluation_set(emulator, count, seed, prior)
    predicted = emulator.predict(eos if whole_eos else eos.pressure(emulator.density))
    return compute_emulator_errors(predicted, truth, stable)


def compute_finite_differences(
    eos: EquationOfState, density: np.ndarray, pressure: np.ndarray, step: float, rtol: float
) -> np.ndarray:
    """(3, n_eos, stars, points - 1): M, R and Lambda by ln P, at each grid point but the first.

    The crusts are fixed, with polytropes through the pressures above them. Stars whose central
    density lies below a perturbed interval do not depend on it, and are not solved again.
    """
    crusts = eos.tables[:, : np.searchsorted(eos.tables[0, :, DENSITY], density[0] * (1 + 1e-9))]

    def solve_pressures(pressures: np.ndarray, first: int) -> np.ndarray:
        """(3, changes, n_eos, stars from the first), of (changes, n_eos, points) pressures."""
        points = zip(density[1:], pressures.reshape(-1, len(density)).T[1:], strict=True)
        core = [SegmentSpec(SegmentType.POLYTROPE_TO_PRESSURE, *point) for point in points]
        perturbed = integrate_spec(build_spec(np.tile(crusts, (len(pressures), 1, 1)), core))
        solved = solve_stars(perturbed, density[first:], rtol=rtol)[1:4]
        return np.reshape(solved, (3, *pressures.shape[:2], -1))

    baseline, factors = solve_pressures(pressure[None], 0), np.exp(step * np.eye(len(density)))
    derivatives, indices = np.zeros((3, *pressure.shape, len(density))), np.arange(1, len(density))
    for group in np.array_split(
        indices, min(len(indices), 1 + len(indices) * len(eos) // _MIN_EOS_PER_CALL)
    ):
        first = group[0]
        change = solve_pressures(factors[group, None] * pressure, first) - baseline[..., first:]
        derivatives[..., first:, group] = np.moveaxis(change, 1, -1) / step
    return np.tril(derivatives)[..., 1:]


def measure_gradient_errors(emulator: Emulator, seed: int, prior: str | None = None) -> Row:
    """Median relative errors of dR/d ln P, over stable stars above 1 Msun.

    `entries` is that of a star's whole vector, and `along_prior` that of its derivative in the
    direction of another EoS of the prior. Tight differences of the solver are the reference.
    """
    eos, stars, stable = _draw_evaluation_set(emulator, _GRADIENT_SAMPLE_SIZE, seed, prior)
    pressure, evaluated = eos.pressure(emulator.density), select_evaluated_stars(stars, stable)
    direction = np.log(np.roll(pressure, 1, axis=0) / pressure)
    direction = (direction[:, 1:] - direction[:, :1])[:, None]

    def compute_errors(derivatives: np.ndarray, truth: np.ndarray) -> dict[str, float]:
        entries = [np.linalg.norm(x, axis=-1)[evaluated] for x in (derivatives - truth, truth)]
        along = [
            np.abs(np.sum(x * direction, axis=-1))[evaluated] for x in (derivatives - truth, truth)
        ]
        pairs = {"entries": entries, "along_prior": along}
        return {name: float(np.nanmedian(error / size)) for name, (error, size) in pairs.items()}

    # The exact Jacobian has the joined crust, whatever that of the prior.
    grid = GridPressures(emulator.density)
    truth, joined_truth = (
        compute_finite_differences(x, emulator.density, pressure, 1e-4, 1e-9)[1]
        for x in (eos, grid.build_eos(np.log(pressure)))
    )
    exact = compute_jacobian(grid, np.log(pressure), emulator.density).radius
    emulated = emulator.gradients(pressure).radius
    return {
        "solver": compute_errors(exact[..., 1:], joined_truth),
        "emulator": compute_errors((emulated * pressure[:, None])[..., 1:], truth),
    }


def _list_tasks(emulator: Emulator, seed: int) -> list[_Task]:
    def split_rows(count: int) -> Iterator[slice]:
        return (
            slice(start, start + _JACOBIAN_CHUNK_SIZE)
            for start in range(0, count, _JACOBIAN_CHUNK_SIZE)
        )

    def run_adjoint(_eos: EquationOfState, pressure: np.ndarray) -> None:
        grid = GridPressures(emulator.density)
        for rows in split_rows(len(pressure)):
            compute_jacobian(grid, np.log(pressure[rows]), emulator.density)

    def run_network(pressure: np.ndarray) -> None:
        for rows in split_rows(len(pressure)):
            emulator.gradients(pressure[rows])

    return [
        _Task(
            "values",
            lambda eos, _: solve_stars(eos, emulator.density),
            emulator.predict,
            measure_accuracy(emulator, _VALUE_SAMPLE_SIZE, seed),
        ),
        _Task("gradients", run_adjoint, run_network, measure_gradient_errors(emulator, seed)),
    ]


def _compare_timings(task: _Task, eos: EquationOfState, pressure: np.ndarray) -> Row:
    calls = [lambda: task.solver(eos, pressure), lambda: task.emulator(pressure)]
    rounds = [measure_best_times(calls, 2)]  # the first compiles
    if max(rounds[0]) < _REPEAT_BELOW_SECONDS:
        rounds.append(measure_best_times(calls, 2))
    solver, network = np.min(rounds, axis=0).tolist()
    return {
        "timed_eos": len(eos),
        "solver_us_per_eos": 1e6 * solver / len(eos),
        "emulator_us_per_eos": 1e6 * network / len(eos),
        "speed_up": solver / network,
    }


def benchmark_emulator(
    emulator: Emulator, seed: int, batches: tuple[int, ...], *, full: bool
) -> Row:
    """Unless `full`, the gradients of a large batch are timed on its first thousand EoSs."""
    eos = _draw_unseen_eos(emulator, max(batches), seed)
    pressure, rows = eos.pressure(emulator.density), []
    compile_seconds = time_call(lambda: emulator.predict(pressure[:1]))[1]
    for task in _list_tasks(emulator, seed):
        for batch in batches:
            count = batch if full or task.name == "values" else min(batch, 1000)
            timings = _compare_timings(task, eos[:count], pressure[:count])
            rows.append(
                {"task": task.name, "batch": batch, **timings, "errors": task.accuracy_report}
            )
    return {
        "architecture": emulator.record["architecture"],
        "prior": _choose_prior(emulator),
        "compile_seconds": compile_seconds,
        "rows": rows,
    }


def main(count: int = 10_000, seed: int = 77) -> None:
    """Print the errors of the shipped emulator, from whole EoSs and from their pressures alone."""
    emulator = load_emulator()
    for prior in [name for name in PRIORS if name not in ("quark", "paper")]:
        for whole_eos in True, False:
            errors = measure_accuracy(emulator, count, seed, prior, whole_eos=whole_eos)
            print(prior, "EoS" if whole_eos else "pressures", json.dumps(errors))
    for prior in "smooth", "polytrope":
        print(prior, "gradients", json.dumps(measure_gradient_errors(emulator, seed, prior)))
    for name in NAMES:
        eos = load_eos(name)[:]
        truth, predicted = (
            solve_stars(eos, emulator.density, rtol=_TRUTH_RTOL),
            emulator.predict(eos),
        )
        stable = find_stable_stars(find_stable_intervals(truth, _TRUTH_RTOL))
        errors = compute_emulator_errors(predicted, truth, stable)
        print(name, "in domain" if predicted.in_domain[0] else "outside", json.dumps(errors))


if __name__ == "__main__":
    typer.run(main)
