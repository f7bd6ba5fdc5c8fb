"""Credible intervals of samples, and their Monte Carlo errors."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from eos_tov.defaults import INTERVAL
from eos_tov.errors import require

GAUSSIAN_SIGMAS = 2.0
LEVELS = ("median", "lower", "upper")
_MIN_TAIL_SAMPLES = 2  # effective ones, beyond each end of an interval

type Interval = dict[str, float]
type QuantileFunction = Callable[[np.ndarray], np.ndarray]


def check_interval(interval: float) -> float:
    """The level in percent, from a percentage or a fraction."""
    is_number = isinstance(interval, int | float | np.number)
    percent = round(float(interval) * (100 if interval < 1 else 1), 10) if is_number else np.nan
    require(
        50 <= percent <= 99.9,
        f"`interval` is a level from 50 to 99.9 percent, such as 90, not {interval!r}.",
    )
    return percent


def _list_probabilities(level: float) -> np.ndarray:
    return np.array([100, 100 - level, 100 + level]) / 200


def _build_quantile_function(values: np.ndarray, rule: str) -> tuple[QuantileFunction, float]:
    """NumPy's rule "weibull" or "linear" on the finite values, sorted once; and their fraction."""
    present = np.array(values, dtype=float)
    present = np.sort(present[np.isfinite(present)])
    count, padding = len(present), {"weibull": 1, "linear": 0}[rule]

    def compute_quantiles(probability: np.ndarray) -> np.ndarray:
        index = probability * (count - 1 + 2 * padding) - padding
        return np.interp(index, np.arange(count, dtype=float), present)

    return compute_quantiles, count / len(values)


def summarize_quantiles(
    quantiles: QuantileFunction, fraction: float, ess: float, level: float
) -> dict[str, Any] | None:
    """The median and the equal-tailed interval of `level` percent, with `monte_carlo_errors`.

    None unless most samples, by `fraction`, have a value. The probability p of a quantile is
    uncertain by sqrt(p (1 - p) / ESS), which the local slope converts.
    """
    if fraction <= 0.5:
        return None
    probability = _list_probabilities(level)
    sigma = np.sqrt(probability * (1 - probability) / (ess * fraction))
    low, high = np.clip([probability - 2 * sigma, probability + 2 * sigma], 0, 1)
    values, below, above = quantiles(np.array([probability, low, high]))
    errors = sigma * (above - below) / (high - low)
    interval, errors = (dict(zip(LEVELS, x.tolist(), strict=True)) for x in (values, errors))
    return {**interval, "monte_carlo_errors": errors}


def summarize_samples(
    values: np.ndarray, ess: float, level: float = INTERVAL, rule: str = "weibull"
) -> dict[str, Any] | None:
    """`summarize_quantiles` of equally weighted samples, in which NaN marks a missing value."""
    return summarize_quantiles(*_build_quantile_function(values, rule), ess, level)


def compute_interval(
    values: np.ndarray, rule: str = "weibull", level: float = INTERVAL
) -> Interval | None:
    summary = summarize_samples(values, len(values), level, rule)
    return summary and {key: summary[key] for key in LEVELS}


def estimate_interval_errors(
    values: np.ndarray, ess: float, level: float = INTERVAL
) -> Interval | None:
    summary = summarize_samples(values, ess, level)
    return summary and summary["monte_carlo_errors"]


def check_tail_samples(ess: float, level: float) -> Iterator[str]:
    """A warning, if the ends of the interval rest on the few most extreme samples."""
    if ess * _list_probabilities(level)[1] < _MIN_TAIL_SAMPLES:
        yield (
            f"An effective sample size of {ess:.0f} is too small for a {level:g}% interval, which "
            "may be too narrow. Lower `interval`, or raise `members`."
        )


def compute_gaussian_interval(values: np.ndarray) -> Interval | None:
    """The paper's: the mean, and two standard deviations to each side."""
    if compute_interval(values) is None:
        return None
    mean, half_width = float(np.nanmean(values)), GAUSSIAN_SIGMAS * float(np.nanstd(values))
    return {"mean": mean, "lower": mean - half_width, "upper": mean + half_width}
