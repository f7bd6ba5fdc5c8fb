"""eos-tov export"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import eos_tov as et
from eos_tov.cli.options import AsJson, Force, Seed
from eos_tov.cli.output import show
from eos_tov.cli.running import running


def export(
    result: Annotated[Path, Argument(help="A directory that `fit` wrote, or its result.h5.")],
    out: Annotated[Path, Option(help="The directory for the tables.")] = Path("tables"),
    count: Annotated[int, Option(help="How many members to draw at random.")] = 10,
    member: Annotated[
        list[int] | None, Option(help="This member instead, counted from 0. Repeat it for more.")
    ] = None,
    format: Annotated[
        str, Option(help="lal, for LALSimulation; or csv, with n, P and eps.")
    ] = "lal",
    seed: Seed = 0,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write EoSs of a fit as tables for other codes.

    Example: eos-tov export obs-fit --count 100 --out draws
    """
    with running() as progress:
        paths = et.export_members(
            et.load_result(result),
            out,
            members=member or (),
            count=count,
            seed=seed,
            format=format,
            force=force,
            progress=progress,
        )
    lines = [f"Wrote {len(paths)} tables to {out}, and listed them in members.csv."]
    show({"out": str(out), "written": list(map(str, paths))}, lambda _: lines, as_json)
