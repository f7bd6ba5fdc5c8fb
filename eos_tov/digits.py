"""Numbers as text, with only the digits that their Monte Carlo errors support."""

import math
from collections.abc import Mapping
from typing import Any

_MAX_DECIMALS = 3
_MAX_INTERVAL_DECIMALS = 6
_MIN_INTERVAL_ERROR = 0.003  # of its width
_MIN_DISTANCE_UNITS = 3  # of the last digit, between a median and an end of its interval
_MIN_LOG_ERROR = 0.01  # what the solver's tolerance leaves in a ln L
_RELATIVE_LOG_ERROR = 3e-4  # and in one that is far below its peak


def _count_decimals(error: float, max_decimals: int = _MAX_DECIMALS) -> int:
    """The last digit's unit is at least half of the error."""
    return min(max_decimals, -math.ceil(math.log10(error / 2))) if error else max_decimals


def _format_rounded(value: float, decimals: int) -> str:
    return f"{round(value, decimals):z.{max(decimals, 0)}f}"


def format_estimate(
    value: float | None, error: float | None, max_decimals: int = _MAX_DECIMALS
) -> str:
    if value is None:
        return "-"
    decimals = _count_decimals(error or 0, max_decimals)
    if value:  # a value keeps its leading digit
        decimals = max(decimals, -math.floor(math.log10(abs(value))))
    return _format_rounded(value, decimals)


def format_interval(interval: Mapping[str, Any]) -> tuple[str, str, str]:
    """The median, and its distances to `lower` and `upper`.

    All end at the digit that the largest of the `monte_carlo_errors` supports. Where that digit
    would not resolve the interval, each number follows its own error.
    """
    median, errors = interval["median"], interval["monte_carlo_errors"]
    minus, plus = median - interval["lower"], interval["upper"] - median
    # The samples of a few tables repeat, so that an error may be zero.
    floor = _MIN_INTERVAL_ERROR * (minus + plus)
    own = [
        _count_decimals(max(errors[key], floor), _MAX_INTERVAL_DECIMALS)
        for key in ("median", "lower", "upper")
    ]
    if min(minus, plus) >= _MIN_DISTANCE_UNITS * 10.0 ** -min(own):
        own = [min(own)] * 3
    # A distance keeps its leading digit, down to the last digit of the median.
    for index, distance in enumerate((minus, plus), start=1):
        leading = -math.floor(math.log10(distance)) if distance > 0 else own[0]
        own[index] = min(max(own[index], leading), own[0])
    center, below, above = map(_format_rounded, (median, minus, plus), own)
    return center, below, above


def _bound_log_error(value: float, error: float | None) -> float:
    return max(error or _RELATIVE_LOG_ERROR * abs(value), _MIN_LOG_ERROR)


def format_log_estimate(value: float | None, error: float | None) -> str:
    """For a ln L or a ln Z, whose error is absolute: one that is smaller than that prints as 0."""
    if value is None:
        return "-"
    return _format_rounded(value, _count_decimals(_bound_log_error(value, error)))


def format_with_error(value: float | None, error: float | None) -> str:
    """A ln Z and its error, both rounded at the first digit of the error."""
    if value is None or not error:
        return format_log_estimate(value, error)
    error = float(f"{_bound_log_error(value, error):.1g}")
    decimals = -math.floor(math.log10(error))
    return f"{_format_rounded(value, decimals)} +- {_format_rounded(error, decimals)}"
