"""Bias, width and coverage over the fits of a closure test, each with its sampling error."""

from collections import Counter
from typing import Any

import numpy as np

from eos_tov.closures.scoring import FIGURES, PRESSURES, Record


def _build_estimate(value: Any, error: Any) -> dict[str, float]:
    return {"value": float(value), "error": float(error)}


def _estimate_fraction(hits: list[bool]) -> dict[str, float]:
    """The error is Agresti and Coull's, which does not vanish at 100%."""
    adjusted = (sum(hits) + 2) / (len(hits) + 4)
    return _build_estimate(np.mean(hits), np.sqrt(adjusted * (1 - adjusted) / (len(hits) + 4)))


def _covers_truth(figure: Record, band: str) -> bool:
    return (
        f"{band}lower" in figure
        and figure[f"{band}lower"] <= figure["true"] <= figure[f"{band}upper"]
    )


def _summarize_figure(key: str, scores: list[Record]) -> Record | None:
    """A fit that gave no band counts as a miss. Pressures are compared in their logarithm."""
    from scipy.stats import kstest

    fitted = [figure for figure in scores if "median" in figure]
    if not fitted:
        return None
    columns = np.array([[x[k] for x in fitted] for k in ("true", "median", "lower", "upper")])
    true, median, lower, upper = np.log(columns) if key in PRESSURES else columns
    half_widths, bias = (upper - lower) / 2, median - true
    resampled = np.random.default_rng(0).choice(half_widths, (200, len(fitted)))
    report = {
        "mocks": len(scores),
        "coverage": _estimate_fraction([_covers_truth(figure, "") for figure in scores]),
        "coverage_of_fitted": _estimate_fraction([_covers_truth(figure, "") for figure in fitted]),
        "bias": _build_estimate(bias.mean(), bias.std() / np.sqrt(max(len(bias) - 1, 1))),
        "half_width": _build_estimate(np.median(half_widths), np.median(resampled, axis=1).std()),
        "uniform_ranks_p": float(kstest([figure["rank"] for figure in fitted], "uniform").pvalue),
    }
    if "gaussian_lower" in fitted[0]:
        report["gaussian_coverage"] = _estimate_fraction(
            [_covers_truth(figure, "gaussian_") for figure in scores]
        )
    return report


def compute_statistics(records: list[Record]) -> Record:
    by_key = {key: [r["figures"][key] for r in records if key in r["figures"]] for key in FIGURES}
    return {
        "statuses": dict(Counter(record["status"] for record in records)),
        "figures": {key: _summarize_figure(key, figures) for key, figures in by_key.items()},
    }
