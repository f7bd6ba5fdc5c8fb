"""What a result holds of the posteriors that each omit one source, and their summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from eos_tov.results.definitions import QUANTITIES
from eos_tov.results.intervals import summarize_quantiles

TENSION_P_VALUE = 0.01  # for the whole set of sources, by Bonferroni's correction
_LISTED_NAME_COUNT = 5


class Algorithm(IntEnum):
    FAILED = 0
    MIXTURE = 1
    REFIT = 2
    REWEIGHTING = 3  # of every table of a prior


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LeaveOneOut:
    """Each array but `probability` has a row for each source, which is NaN if it FAILED."""

    algorithm: np.ndarray  # Algorithm codes
    effective_sample_size: np.ndarray
    p_value: np.ndarray
    log_predictive_density: np.ndarray  # ln Z - ln Z without the source, and its error
    information_gain: np.ndarray  # the Kullback-Leibler divergence in nats, and its error
    probability: np.ndarray  # at which `quantiles` are tabulated, so that any level can be read
    quantiles: dict[str, np.ndarray]  # by Quantity.name
    fractions: dict[str, np.ndarray]  # of the posterior in which that quantity exists

    def __repr__(self) -> str:
        return f"<LeaveOneOut of {len(self.algorithm)} sources>"

    @classmethod
    def allocate(cls, source_count: int) -> "LeaveOneOut":
        def allocate_rows(*shape: int) -> np.ndarray:
            return np.full((source_count, *shape), np.nan)

        probability = ndtr(np.linspace(-3.5, 3.5, 141))
        return cls(
            algorithm=np.full(source_count, Algorithm.FAILED, np.uint8),
            effective_sample_size=allocate_rows(),
            p_value=allocate_rows(),
            log_predictive_density=allocate_rows(2),
            information_gain=allocate_rows(2),
            probability=probability,
            quantiles={x.name: allocate_rows(len(probability)) for x in QUANTITIES},
            fractions={x.name: allocate_rows() for x in QUANTITIES},
        )


def _summarize_source(record: LeaveOneOut, index: int, level: float | None) -> dict[str, Any]:
    p_value, ess = float(record.p_value[index]), float(record.effective_sample_size[index])
    entry: dict[str, Any] = {
        "effective_sample_size": ess,
        "p_value": p_value,
        "tension_sigma": abs(float(ndtri(p_value / 2))),
        "in_tension": p_value * len(record.p_value) < TENSION_P_VALUE,
    }
    for key in ("log_predictive_density", "information_gain"):
        entry[key], entry[f"{key}_error"] = getattr(record, key)[index].tolist()
    for x in QUANTITIES:
        table = record.quantiles[x.name][index]
        quantiles: Any = partial(np.interp, xp=record.probability, fp=table)
        fraction = record.fractions[x.name][index]
        entry[x.key] = level and summarize_quantiles(quantiles, fraction, ess, level)
    algorithm = Algorithm(record.algorithm[index])
    return {"algorithm": algorithm.name.lower(), **(entry if algorithm else dict.fromkeys(entry))}


def summarize_leave_one_out(
    record: LeaveOneOut | None, names: Sequence[str], level: float | None
) -> list[dict[str, Any]] | None:
    """An entry for each source. With no `level`, as for a failed fit, it has no key figures."""
    if record is None:
        return None
    return [{"name": name, **_summarize_source(record, i, level)} for i, name in enumerate(names)]


def _format_names(names: Sequence[str]) -> str:
    rest = len(names) - _LISTED_NAME_COUNT
    return ", ".join(names[:_LISTED_NAME_COUNT]) + (f" and {rest} more" if rest > 0 else "")


def list_leave_one_out_warnings(entries: Sequence[dict[str, Any]]) -> Iterator[str]:
    tense = sorted((x for x in entries if x["in_tension"]), key=lambda x: x["p_value"])
    if names := ["{name} ({tension_sigma:.1f} sigma)".format(**x) for x in tense]:
        yield f"In tension with what the other data predict: {_format_names(names)}."
    if names := [x["name"] for x in entries if x["algorithm"] == "failed"]:
        yield (
            f"Leave-one-out has no reliable result for {_format_names(names)}. Repeat the fit "
            "without each of them."
        )
