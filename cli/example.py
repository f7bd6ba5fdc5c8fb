"""eos-tov example"""

from pathlib import Path
from typing import Annotated

from typer import Option

import eos_tov as et
from eos_tov.cli.options import AsJson, Force
from eos_tov.cli.output import show
from eos_tov.cli.running import running


def example(
    out: Annotated[Path, Option(help="The observation file to write.")] = Path("obs.csv"),
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write an observation file of five real pulsars.

    Example: eos-tov example && eos-tov fit obs.csv
    """
    with running():
        et.save_example(out, force=force)
    show({"out": str(out)}, lambda _: [f"Wrote {out}. Fit it with: eos-tov fit {out}"], as_json)
