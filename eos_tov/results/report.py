"""The table for a paper, in each of its formats."""

import json
from collections.abc import Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eos_tov.errors import require
from eos_tov.io.atomic import PathLike, write_file_set
from eos_tov.results.definitions import QUANTITIES
from eos_tov.results.intervals import LEVELS
from eos_tov.results.report_tables import build_tables
from eos_tov.results.typesetting import (
    build_text_cell,
    escape_latex,
    format_latex_table,
    format_text_table,
)

if TYPE_CHECKING:
    import pandas as pd

FORMATS = {".txt": "text", ".csv": "csv", ".json": "json", ".tex": "latex"}
_MAX_TEXT_ROWS = 60
_STATISTICS = (*LEVELS, *(f"{level}_error" for level in LEVELS))


def check_format(format: str) -> str:
    names = FORMATS.values()
    require(format in names, f"unknown `format` {format!r}. Choose from {', '.join(names)}.")
    return format


def get_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    require(suffix in FORMATS, f"{path} must end in {' or '.join(FORMATS)}.")
    return FORMATS[suffix]


def _list_estimates(result: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """By a key that never begins with a user's text: an interval, or a value and its error."""
    for key, interval in result["quantities"].items():
        yield key, interval
    for name, interval in result["parameters"].items():
        yield f"parameter[{name}]", interval
    for name, probability in result["probabilities"].items():
        yield f"probability[{name}]", tuple(probability.values())
    yield "log_evidence", (result["log_evidence"], result["log_evidence_error"])
    for source in result["sources"]:
        yield from ((f"source_{k}[{source['name']}]", x) for k, x in source.items() if k != "name")
    for entry in result["leave_one_out"] or ():
        name = entry["name"]
        yield from ((f"leave_one_out_{x.key}[{name}]", entry[x.key]) for x in QUANTITIES)
        for key in ("information_gain", "log_predictive_density", "tension_sigma", "p_value"):
            yield f"leave_one_out_{key}[{name}]", (entry[key], entry.get(f"{key}_error"))


def _flatten_estimate(estimate: Any) -> list[float | None]:
    """In the order of _STATISTICS. A single value takes the median's column."""
    if isinstance(estimate, dict):
        return [x[level] for x in (estimate, estimate["monte_carlo_errors"]) for level in LEVELS]
    value, error = estimate or (None, None)
    return [value, None, None, error, None, None]


class Report:
    """Several fits side by side. It prints as text."""

    def __init__(self, summary: dict[str, Any]) -> None:
        self._summary = summary

    def __repr__(self) -> str:
        return self.format("text")

    def summary(self) -> dict[str, Any]:
        """As `eos-tov report --json` prints it."""
        return deepcopy(self._summary)

    @property
    def warnings(self) -> list[str]:
        results = self._summary["results"]
        return [f"{x['name']}: {warning}" for x in results for warning in x["warnings"]]

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each quantity, and the columns median[NAME] and so on for each result."""
        import pandas as pd

        frames = [
            pd.DataFrame.from_dict(
                {key: _flatten_estimate(x) for key, x in _list_estimates(result)},
                orient="index",
                columns=[f"{statistic}[{result['name']}]" for statistic in _STATISTICS],
                dtype=float,
            )
            for result in self._summary["results"]
        ]
        frame = pd.concat(frames, axis=1, sort=False).rename_axis("quantity")
        frame.insert(0, "interval", self._summary["interval"])
        return frame

    def _list_remarks(self) -> Iterator[str]:
        yield from (f"Warning: {warning}" for warning in self.warnings)
        yield "Cite:"
        yield from ("  {reference}: {used_for}".format(**x) for x in self._summary["citations"])

    def format(self, format: str) -> str:
        """One of "text", "csv", "json" and "latex". CSV and JSON keep every digit."""
        format = check_format(format)
        if format == "json":
            return json.dumps(self._summary, indent=2, allow_nan=False) + "\n"
        if format == "csv":
            return self.to_dataframe().to_csv(lineterminator="\n")
        lines: list[str] = []
        for table in build_tables(self._summary):
            if format == "latex":
                lines += [*format_latex_table(table), ""]
            else:
                lines += [*format_text_table(table, _MAX_TEXT_ROWS), ""]
        for remark in self._list_remarks():
            is_latex = format == "latex"
            lines.append(f"% {escape_latex(remark)}" if is_latex else build_text_cell(remark).text)
        return "\n".join(lines) + "\n"

    def save(self, *paths: PathLike, force: bool = False) -> None:
        """Write .txt, .csv, .json or .tex files, all of them or none."""
        texts = {Path(path): self.format(get_format(path)) for path in paths}
        with write_file_set(list(texts), force=force) as staged:
            for path, text in texts.items():
                staged[path].write_text(text, encoding="utf-8")
