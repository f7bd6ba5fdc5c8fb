"""Leave-one-out: its cost, its agreement with refits, and how often it reports a tension.

python -m eos_tov.bench.leave_one_out [cost] [refits] [tension] [catalog] [--mocks 40]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np

import eos_tov as et
from eos_tov.likelihood.mass_priors import MASS_PRIORS
from eos_tov.results.intervals import LEVELS
from eos_tov.results.quantities import QUANTITIES


def _fit(data: et.Observations, **options: Any) -> tuple[dict[str, Any], float]:
    """The summary, also of a failed fit, and the CPU time."""
    start = time.process_time()
    try:
        result = et.fit(data, method="posterior", **options)
    except et.FitError as error:
        result = error.result
    return result.summary(), time.process_time() - start


def _build_six_sources() -> et.Observations:
    stars = et.load_observations(str(files("eos_tov.examples") / "obs.csv")).rows
    errors: dict[str, Any] = {"mass_ratio_err": 0.1, "lambda_tilde_err": (140, 250)}
    merger = et.Merger.from_errors(
        "merger", chirp_mass=1.186, mass_ratio=0.87, lambda_tilde=300, **errors
    )
    return et.Observations(stars, mergers=[merger])


def measure_cost(data: et.Observations, repeats: int, mass_prior: str | None = None) -> None:
    times = []
    for seed in range(repeats):
        plain = _fit(data, seed=seed, mass_prior=mass_prior)[1]
        summary, both = _fit(data, seed=seed, leave_one_out=True, mass_prior=mass_prior)
        times.append((plain, both, both / plain))
    algorithms = [entry["algorithm"] for entry in summary["leave_one_out"]]
    counts = {name: algorithms.count(name) for name in sorted(set(algorithms))}
    tense = sum(bool(entry["in_tension"]) for entry in summary["leave_one_out"])
    plain, both, ratio = np.median(times, axis=0)
    print(
        f"{len(data)} sources, {summary['mass_prior']}: fit {plain:.1f} s, with leave-one-out "
        f"{both:.1f} s, ratio {ratio:.2f}; {counts}; {tense} in tension"
    )


def compare_with_refits(data: et.Observations, mass_prior: str) -> None:
    """Differences from independent refits, in units of their joint Monte Carlo error."""
    full, scores = _fit(data, mass_prior=mass_prior, leave_one_out=True)[0], []
    evidence_scores = []
    for seed, entry in enumerate(full["leave_one_out"], start=1):
        rows = [x for x in data.rows if x.name != entry["name"]]
        mergers = [x for x in data.mergers if x.name != entry["name"]]
        refit = _fit(et.Observations(rows, mergers=mergers), mass_prior=mass_prior, seed=seed)[0]
        for key, level in ((x.key, level) for x in QUANTITIES for level in LEVELS):
            errors = entry[key]["monte_carlo_errors"], refit["monte_carlo_errors"][key]
            difference = entry[key][level] - refit[key][level]
            scores.append(difference / np.hypot(*(x[level] for x in errors)))
        runs = full["sampling"], refit["sampling"]
        errors = (entry["log_predictive_density_error"], *(x["log_evidence_error"] for x in runs))
        expected = runs[0]["log_evidence"] - runs[1]["log_evidence"]
        evidence_scores.append(
            (entry["log_predictive_density"] - expected) / np.linalg.norm(errors)
        )
    for name, x in (("quantiles", np.array(scores)), ("ln Z ratios", np.array(evidence_scores))):
        rms, worst = np.sqrt(np.mean(x**2)), abs(x).max()
        print(f"{mass_prior}: {len(x)} {name}, rms {rms:.2f} sigma, worst {worst:.2f}")


def count_tensions(mock_count: int) -> None:
    """Mocks of five stars and a merger, as they are and with one radius 6 errors too large."""
    truths = et.draw_eos("smooth", 20 * mock_count, seed=1)
    max_mass = et.solve_sequences(truths).max_mass
    alarms = found = worst = 0
    sigmas = []
    for seed, index in enumerate(np.flatnonzero((max_mass > 2) & (max_mass < 2.6))[:mock_count]):
        data = et.mock(truths[index], stars=5, mergers=1, seed=seed, lambda_tilde_error=100)
        entries = _fit(data, members=400, leave_one_out=True)[0]["leave_one_out"]
        alarms += any(entry["in_tension"] for entry in entries)
        sigmas += [entry["tension_sigma"] for entry in entries]
        first: Any = data.rows[0]
        outlier = first._replace(radius=first.radius + 6 * first.radius_err_plus)
        planted = et.Observations([outlier, *data.rows[1:]], mergers=data.mergers)
        entries = _fit(planted, members=400, leave_one_out=True)[0]["leave_one_out"]
        found += bool(entries[0]["in_tension"])
        worst += entries[0] is max(entries, key=lambda entry: entry["tension_sigma"] or 0)
    print(
        f"{mock_count} mocks: {alarms} false alarms; rms tension "
        f"{np.sqrt(np.mean(np.square(sigmas))):.2f} sigma; the outlier is flagged in {found}, "
        f"and has the largest tension in {worst}"
    )


def main() -> None:
    six = _build_six_sources()
    checks: dict[str, Callable[[], object]] = {
        "cost": lambda: [*map(partial(measure_cost, six, 3), MASS_PRIORS)],
        "refits": lambda: [*map(partial(compare_with_refits, six), MASS_PRIORS)],
        "tension": lambda: count_tensions(arguments.mocks),
        "catalog": lambda: measure_cost(et.mock(et.load_eos("SLy"), mergers=arguments.mergers), 1),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", choices=list(checks))
    parser.add_argument("--mocks", type=int, default=40)
    parser.add_argument("--mergers", type=int, default=200)
    arguments = parser.parse_args()
    _fit(six, members=200, mass_prior="population")  # compiles the kernels
    for name in arguments.checks or checks:
        checks[name]()


if __name__ == "__main__":
    main()
