"""Stated Monte Carlo errors against the scatter between seeds.

python -m eos_tov.bench.sampler_validation OBSERVATIONS
"""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import typer

from eos_tov.api.fitting import fit_batch
from eos_tov.observations.reader import load_observations
from eos_tov.results.quantities import QUANTITIES


def _compute_ratio(values: list[float], errors: list[float]) -> float:
    return round(float(np.std(values, ddof=1) / np.sqrt(np.mean(np.square(errors)))), 2)


def main(
    observations: Path, seeds: int = 20, method: str = "posterior", members: int | None = None
) -> None:
    """Each ratio is the scatter over the stated error, and so is near 1."""
    data_sets = [load_observations(observations)] * seeds
    summaries = [
        x.summary() for x in fit_batch(data_sets, range(seeds), method=method, members=members)
    ]
    converged = [summary for summary in summaries if summary["status"] == "ok"]
    runs = {key: [x["sampling"][key] for x in converged] for key in converged[0]["sampling"]}
    ratios = {
        quantity.key: [
            _compute_ratio(
                [x[quantity.key][level] for x in converged],
                [x["monte_carlo_errors"][quantity.key][level] for x in converged],
            )
            for level in ("median", "lower", "upper")
        ]
        for quantity in QUANTITIES
    }
    report = {
        "converged": dict(Counter(runs["algorithm"])),
        "max_likelihood_evaluations": max(runs["likelihood_evaluations"]),
        "min_effective_sample_size": round(min(runs["effective_sample_size"])),
        "log_evidence": float(np.mean(runs["log_evidence"])),
        "log_evidence_ratio": _compute_ratio(runs["log_evidence"], runs["log_evidence_error"]),
        "rms_ratio_of_median_lower_upper": np.sqrt(np.square([*ratios.values()]).mean(0))
        .round(2)
        .tolist(),
        "ratios": ratios,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    typer.run(main)
