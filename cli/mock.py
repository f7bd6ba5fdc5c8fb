"""eos-tov mock"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import eos_tov as et
from eos_tov import defaults
from eos_tov.cli.options import (
    EOS_HELP,
    POLYTROPE,
    AllowCoarse,
    AsJson,
    Columns,
    Even,
    Force,
    LambdaTildeError,
    Masses,
    MassRange,
    MassRatioError,
    MergerErrors,
    Mergers,
    Model,
    Noise,
    Seed,
    Stars,
    Surface,
    Units,
    check_outputs,
    load_models,
    parse_mass_range,
)
from eos_tov.cli.output import show
from eos_tov.cli.running import running
from eos_tov.errors import require


def mock(
    eos: Annotated[str | None, Argument(help=EOS_HELP, show_default=False)] = None,
    polytrope: Annotated[str | None, POLYTROPE] = None,
    out: Annotated[Path, Option(help="The observation file to write.")] = Path("mock.csv"),
    stars: Stars = None,
    mergers: Mergers = 0,
    noise: Noise = defaults.MOCK_NOISE,
    masses: Masses = "uniform",
    even: Even = False,
    mass_range: MassRange = None,
    lambda_tilde_error: LambdaTildeError = None,
    mass_ratio_error: MassRatioError = None,
    merger_errors: MergerErrors = "equal",
    seed: Seed = 0,
    columns: Columns = None,
    units: Units = None,
    model: Model = None,
    surface: Surface = "auto",
    allow_coarse: AllowCoarse = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Make mock observations of an EoS: stars, mergers or both.

    Example: eos-tov mock SFHo --out mock.csv
    """
    with running():
        require(not (eos and polytrope), "give an EoS or --polytrope, not both.")
        names, polytropes = ([text] if text else [] for text in (eos, polytrope))
        check_outputs([out], force=force, inputs=names)
        (truth,) = load_models(
            names,
            polytropes,
            columns=columns,
            units=units,
            model=model,
            surface=surface,
            allow_coarse=allow_coarse,
        )
        observations = et.mock(
            truth,
            stars=stars,
            mergers=mergers,
            mass_range=parse_mass_range(mass_range),
            lambda_tilde_error=lambda_tilde_error,
            mass_ratio_error=mass_ratio_error,
            merger_errors=merger_errors,
            noise=noise,
            seed=seed,
            masses=masses,
            even=even,
        )
        observations.save(out, force=force)
    counts = {"stars": len(observations.rows), "mergers": len(observations.mergers)}
    written = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    report = {"out": str(out), **counts, "noise": noise, "seed": seed}
    report |= {"source": truth.source, "notes": list(truth.notes)}
    show(report, lambda _: [*truth.notes, f"Wrote {written} to {out}."], as_json)
