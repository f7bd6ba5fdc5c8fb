"""eos-tov train"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import eos_tov as et
from eos_tov import defaults
from eos_tov.cli.options import AsJson, Force, Seed
from eos_tov.cli.output import show, table
from eos_tov.cli.running import running


def _render(report: dict[str, Any]) -> Iterator[Any]:
    errors = report["held_out_errors"]
    rows = [
        ["Radius, rms (km)", f"{errors['radius_rms_km']:.4f}"],
        ["Radius, 99th percentile (km)", f"{errors['radius_p99_km']:.4f}"],
        ["Mass, rms (Msun)", f"{errors['mass_rms_msun']:.4f}"],
    ]
    if "lambda_rms_relative" in errors:
        rows.append(["Lambda, rms", f"{errors['lambda_rms_relative']:.2%}"])
    title = f"Errors on {report['held_out_rows']:,} held-out EoSs, stable stars above 1 Msun"
    yield table(title, ["", "error"], rows)
    yield (
        f"On all their stars, with M over {report['mass_scale_msun']:g} Msun and R over "
        f"{report['radius_scale_km']:g} km: MSE {errors['mse']:.3g}, R^2 {errors['r_squared']:.6f}."
    )
    yield (
        f"Wrote {report['out']}, and {report['loss_plot']} beside it: "
        f"{report['parameters']:,} weights, {report['epochs_run']:g} epochs, "
        f"{report['seconds']:.0f} s."
    )


def train(
    dataset: Annotated[Path, Argument(help="A file from build-dataset.")],
    out: Annotated[Path, Option(help="The .keras file to write.")] = Path("emulator.keras"),
    arch: Annotated[
        str | None,
        Option(
            help="The network: moments, resmlp, or the paper's fcn, cnn, lstm or wavenet.  "
            "[default: moments; resmlp for the prior paper]"
        ),
    ] = None,
    epochs: Annotated[
        int | None,
        Option(
            help=f"Passes over the dataset.  [default: {defaults.EPOCHS}, unless --minutes is set]"
        ),
    ] = None,
    minutes: Annotated[
        float | None, Option(help="A time budget, over which the learning rate decays.")
    ] = None,
    seed: Seed = 0,
    resume: Annotated[bool, Option("--resume", help="Continue from the checkpoint.")] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train an emulator of the solver on a dataset.

    Example: eos-tov train mixed.h5 --out emulator.keras
    """
    with running() as progress:
        emulator = et.train(
            dataset,
            out,
            architecture=arch,
            epochs=epochs,
            minutes=minutes,
            seed=seed,
            resume=resume,
            force=force,
            progress=progress,
        )
    show({"out": str(out), **emulator.record}, _render, as_json)
