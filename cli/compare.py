"""eos-tov compare"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

import eos_tov as et
from eos_tov import defaults
from eos_tov.cli.compare_output import render_comparison
from eos_tov.cli.options import (
    EOS_HELP,
    AllowCoarse,
    AsJson,
    ChiralEft,
    ChiralEftColumns,
    ChiralEftHard,
    ChiralEftTo,
    Columns,
    ConfidenceLevel,
    Force,
    Gpu,
    Interval,
    MassPrior,
    MinMass,
    Plot,
    Pqcd,
    PqcdDensity,
    PriorOptions,
    Seed,
    Surface,
    SymmetryEnergy,
    Units,
    parse_prior_options,
)
from eos_tov.cli.output import show
from eos_tov.cli.running import running

_POSTERIOR = defaults.METHODS["posterior"]


def compare(
    observations: Annotated[
        Path, Argument(help="A CSV file with a row for each source.", show_default=False)
    ],
    priors: Annotated[
        list[str] | None,
        Option("--prior", help="A prior's name, or a directory or archive of tables. Repeatable."),
    ] = None,
    eos: Annotated[list[str] | None, Option(help=f"A fixed EoS. {EOS_HELP} Repeatable.")] = None,
    prior_options: PriorOptions = None,
    out: Annotated[
        Path | None, Option(help="A directory for the JSON, the figure, each fit and each ranking.")
    ] = None,
    plot: Plot = None,
    confidence_level: ConfidenceLevel = None,
    chiral_eft: ChiralEft = None,
    chiral_eft_columns: ChiralEftColumns = None,
    chiral_eft_to: ChiralEftTo = defaults.CHIRAL_EFT_TO,
    chiral_eft_hard: ChiralEftHard = False,
    pqcd: Pqcd = False,
    pqcd_density: PqcdDensity = None,
    symmetry_energy: SymmetryEnergy = None,
    mass_prior: MassPrior = None,
    min_mass: MinMass = defaults.MIN_MASS,
    columns: Columns = None,
    units: Units = None,
    surface: Surface = "auto",
    allow_coarse: AllowCoarse = False,
    skip_unreadable: Annotated[
        bool, Option("--skip-unreadable", help="Leave out a prior's tables that cannot be read.")
    ] = False,
    interval: Interval = None,
    seed: Seed = 0,
    members: Annotated[
        int, Option(help="Equally weighted samples of each prior.")
    ] = _POSTERIOR.members,
    steps: Annotated[int, Option(help="The most MCMC steps.")] = _POSTERIOR.steps,
    gpu: Gpu = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Give Bayes factors between priors and fixed EoSs.

    Example: eos-tov compare obs.csv --prior smooth --prior polytrope --eos SLy
    """
    with running() as progress:
        comparison = et.compare(
            observations,
            priors=priors or (),
            eos=eos or (),
            prior_options=parse_prior_options(prior_options),
            confidence_level=confidence_level,
            chiral_eft=chiral_eft,
            chiral_eft_columns=chiral_eft_columns,
            chiral_eft_to=chiral_eft_to,
            chiral_eft_hard=chiral_eft_hard,
            pqcd=pqcd,
            pqcd_density=pqcd_density,
            symmetry_energy=symmetry_energy,
            mass_prior=mass_prior,
            min_mass=min_mass,
            columns=columns,
            units=units,
            surface=surface,
            allow_coarse=allow_coarse,
            skip_unreadable=skip_unreadable,
            interval=interval,
            seed=seed,
            device="cuda" if gpu else "cpu",
            members=members,
            steps=steps,
            out=out,
            plot=plot,
            force=force,
            progress=progress,
        )
    written = [str(path) for path in (out, plot) if path is not None]
    show({**comparison.summary(), "written": written}, render_comparison, as_json)
    if failed := [model.name for model in comparison.models if model.status == "not_converged"]:
        echo(f"Error: no ln Z for {', '.join(failed)}: the sampler did not converge.", err=True)
        raise Exit(1)
