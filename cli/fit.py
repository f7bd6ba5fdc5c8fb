"""eos-tov fit"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

import eos_tov as et
from eos_tov import defaults
from eos_tov.cli.fit_output import render_fit
from eos_tov.cli.flags import format_for_cli
from eos_tov.cli.options import (
    AsJson,
    ChiralEft,
    ChiralEftColumns,
    ChiralEftHard,
    ChiralEftTo,
    ConfidenceLevel,
    Force,
    Gpu,
    Interval,
    MassPrior,
    Method,
    MinMass,
    Pqcd,
    PqcdDensity,
    Prior,
    PriorOptions,
    SaturationPressure,
    Seed,
    Steps,
    SymmetryEnergy,
    format_method_defaults,
    parse_prior_options,
    parse_saturation_pressure,
)
from eos_tov.cli.output import show
from eos_tov.cli.running import running


def fit(
    observations: Annotated[
        Path | None,
        Argument(
            help="A CSV file with a row for each source; `example` writes one.", show_default=False
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(help="Directory for the results.  [default: the file's name, with -fit]"),
    ] = None,
    method: Method = None,
    confidence_level: ConfidenceLevel = None,
    chiral_eft: ChiralEft = None,
    chiral_eft_columns: ChiralEftColumns = None,
    chiral_eft_to: ChiralEftTo = defaults.CHIRAL_EFT_TO,
    chiral_eft_hard: ChiralEftHard = False,
    pqcd: Pqcd = False,
    pqcd_density: PqcdDensity = None,
    symmetry_energy: SymmetryEnergy = None,
    prior: Prior = "smooth",
    prior_options: PriorOptions = None,
    prior_only: Annotated[
        bool, Option("--prior-only", help="Show what the prior says without the sources.")
    ] = False,
    saturation_pressure: SaturationPressure = None,
    mass_prior: MassPrior = None,
    min_mass: MinMass = defaults.MIN_MASS,
    leave_one_out: Annotated[
        bool,
        Option("--leave-one-out", help="Show what each source contributes, and any tension."),
    ] = False,
    interval: Interval = None,
    seed: Seed = 0,
    members: Annotated[
        int | None, Option(help=f"Equally weighted samples.  {format_method_defaults('members')}")
    ] = None,
    steps: Steps = None,
    emulator: Annotated[
        Path | None, Option(help="An emulator from `train`, in place of the shipped one.")
    ] = None,
    gpu: Gpu = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Reconstruct the EoS from measured masses, radii and tides.

    Example: eos-tov fit obs.csv --method posterior
    """
    stem = observations.stem if observations else "eos"
    out = out or Path(f"{stem}-{'fit' if observations and not prior_only else 'prior'}")
    with running() as progress:
        try:
            result = et.fit(
                observations,
                method=method,
                confidence_level=confidence_level,
                chiral_eft=chiral_eft,
                chiral_eft_columns=chiral_eft_columns,
                chiral_eft_to=chiral_eft_to,
                chiral_eft_hard=chiral_eft_hard,
                pqcd=pqcd,
                pqcd_density=pqcd_density,
                symmetry_energy=symmetry_energy,
                prior=prior,
                prior_options=parse_prior_options(prior_options),
                prior_only=prior_only,
                saturation_pressure=parse_saturation_pressure(saturation_pressure),
                mass_prior=mass_prior,
                min_mass=min_mass,
                leave_one_out=leave_one_out,
                interval=interval,
                seed=seed,
                device="cuda" if gpu else "cpu",
                members=members,
                steps=steps,
                emulator=emulator,
                out=out,
                force=force,
                progress=progress,
            )
        except et.FitError as error:
            result = error.result
    report = {**result.summary(), "out": str(out)}
    show(report, render_fit, as_json)
    if report["status"] != "ok":
        echo(format_for_cli(f"Error: {report['warnings'][0]}"), err=True)
        raise Exit(1)
