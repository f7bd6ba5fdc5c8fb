"""eos-tov build-dataset"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import eos_tov as et
from eos_tov import defaults
from eos_tov.cli.options import (
    AsJson,
    Force,
    Prior,
    PriorOptions,
    Rtol,
    Scheduler,
    Seed,
    parse_prior_options,
    whole_number,
)
from eos_tov.cli.output import show
from eos_tov.cli.running import running


def _render(report: dict[str, Any]) -> Iterator[str]:
    kept, count = report["kept"], report["count"]
    yield f"Kept {kept:,} of {count:,} EoSs ({kept / count:.1%}) in {report['out']}."
    if report["below_mass_cut"]:
        yield f"{report['below_mass_cut']:,} have no star that reaches the mass cut."
    if report["solver_failed"]:
        yield f"{report['solver_failed']:,} could not be solved."
    if report["kept_with_acausal_star"]:
        acausal = report["kept_with_acausal_star"]
        yield f"{acausal:,} of those kept have an acausal stable star: /causal flags each."


def build_dataset(
    count: Annotated[
        int, Option(help="How many EoSs to draw.", parser=whole_number, metavar="N")
    ] = 100_000,
    prior: Prior = "mixed",
    prior_options: PriorOptions = None,
    seed: Seed = 0,
    out: Annotated[Path, Option(help="The HDF5 file to write.")] = Path("dataset.h5"),
    crust: Annotated[str | None, Option(help="One crust up to saturation: SLy, PS or DD2.")] = None,
    saturation_density: Annotated[
        float | None, Option(help="In fm^-3.  [default: 0.16; for paper, 2e14 g/cm^3]")
    ] = None,
    grid_points: Annotated[
        int, Option(help="Grid densities, and so stars, per EoS.")
    ] = defaults.GRID_POINTS,
    mass_cut: Annotated[
        float | None, Option(help="Keep EoSs that reach this mass.  [default: the prior's]")
    ] = None,
    rtol: Rtol = defaults.BATCH_RTOL,
    gpu: Annotated[bool, Option("--gpu", help="Solve on an NVIDIA GPU.")] = False,
    scheduler: Scheduler = None,
    resume: Annotated[bool, Option("--resume", help="Complete an unfinished file.")] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Draw EoSs from a prior, solve them, and store them.

    Example: eos-tov build-dataset --count 100000 --prior mixed --out mixed.h5
    """
    device = "cuda" if gpu else "cpu"
    with running() as progress:
        counts = et.build_dataset(
            out,
            count,
            prior=prior,
            prior_options=parse_prior_options(prior_options),
            seed=seed,
            crust=crust,
            saturation_density=saturation_density,
            grid_points=grid_points,
            mass_cut=mass_cut,
            rtol=rtol,
            device=device,
            scheduler=scheduler,
            resume=resume,
            force=force,
            progress=progress,
        )
    show({"out": str(out), "count": count, "device": device, **counts._asdict()}, _render, as_json)
