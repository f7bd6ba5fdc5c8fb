"""Results on stdout, as tables or as JSON."""

import io
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from eos_tov.cli.flags import format_for_cli

Report = dict[str, Any]

MAX_TABLE_ROWS = 30  # of sources or terms; the JSON has them all
_EXTREME_ROW_COUNT = 10


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    """The first column names the row, and the others are figures."""
    made = Table(
        title=title,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        padding=(0, 0, 0, 1),
        min_width=len(title),
    )
    for index, heading in enumerate(headings):
        made.add_column(heading, justify="right" if index else "left", overflow="fold")
    for row in rows:
        made.add_row(*row)
    return made


def select_extreme_rows(rows: list[Report], key: str, noun: str) -> tuple[list[Report], str]:
    """All rows, or of a long list those with the largest `key`; and a suffix for the title."""
    if len(rows) <= MAX_TABLE_ROWS:
        return rows, ""
    shown = sorted(rows, key=lambda row: -(row[key] or 0))[:_EXTREME_ROW_COUNT]
    return shown, f": the {len(shown)} largest {noun} of {len(rows):,}"


def number(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)


def tolerate_encoding_errors() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Greek name must not end a finished fit


def show(report: Report, render: Callable[[Report], Iterable[Table | str]], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report, indent=2, allow_nan=False))
        return
    tolerate_encoding_errors()
    # Without markup, users' names and paths stay text.
    console = Console(markup=False, emoji=False, highlight=False)
    for part in render(report):
        if isinstance(part, str):
            console.print(format_for_cli(part), soft_wrap=True)
        else:
            console.print(part)
