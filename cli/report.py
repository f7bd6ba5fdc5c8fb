"""eos-tov report"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import eos_tov as et
from eos_tov.cli.options import AsJson, Force, Interval, check_outputs, parse_numbers
from eos_tov.cli.output import tolerate_encoding_errors
from eos_tov.cli.running import running
from eos_tov.errors import require


def report(
    results: Annotated[list[Path], Argument(help="Directories of fits, or their .h5 files.")],
    labels: Annotated[
        list[str] | None,
        Option("--label", help="A name for each result.  [default: its directory's]"),
    ] = None,
    masses: Annotated[
        str, Option("--mass", help="Give R and Lambda at these masses, in Msun.")
    ] = "1.4,2.0",
    densities: Annotated[
        str, Option("--density", help="Give P at these multiples of the saturation density.")
    ] = "2,3,4",
    quantities: Annotated[
        list[str] | None,
        Option("--quantity", help="A further row, such as trace_anomaly_4nsat. Repeatable."),
    ] = None,
    interval: Interval = None,
    format: Annotated[str, Option(help="What to print: text, csv, json or latex.")] = "text",
    out: Annotated[
        list[Path] | None, Option(help="Also write a .txt, .csv, .json or .tex file. Repeatable.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Give the table for a paper, and what to cite.

    Example: eos-tov report obs-fit obs-prior --interval 90 --out table.tex
    """
    with running() as progress:
        from eos_tov.results.report import check_format, get_format

        format = check_format(format)
        require(not as_json or format in ("text", "json"), "give either --json or `format`.")
        paths, format = out or [], "json" if as_json else format
        for path in paths:
            get_format(path)
        check_outputs(paths, force=force)
        progress("Solving every sample", 0, 0)
        table = et.report(
            results,
            labels or None,
            masses=parse_numbers(masses, "--mass", "1.4,2.0"),
            densities=parse_numbers(densities, "--density", "2,4"),
            quantities=quantities or (),
            interval=interval,
        )
        table.save(*paths, force=force)
    tolerate_encoding_errors()
    sys.stdout.write(table.format(format))
    remarks = [f"Warning: {x}" for x in table.warnings] if format in ("csv", "latex") else []
    for line in (*remarks, *(f"Wrote {path}." for path in paths)):
        echo(line, err=True)
