"""eos-tov closure"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import eos_tov as et
from eos_tov import defaults
from eos_tov.cli.options import (
    AsJson,
    Even,
    Force,
    Gpu,
    LambdaTildeError,
    Masses,
    MassPrior,
    MassRange,
    MassRatioError,
    MergerErrors,
    Mergers,
    Method,
    MinMass,
    Noise,
    Prior,
    PriorOptions,
    SaturationPressure,
    Scheduler,
    Seed,
    Stars,
    Steps,
    format_method_defaults,
    parse_mass_range,
    parse_prior_options,
    parse_saturation_pressure,
)
from eos_tov.cli.output import show, table
from eos_tov.cli.running import running


def _format_label(key: str) -> str:
    density = key.removeprefix("pressure_").partition("nsat")[0].replace("p", ".")
    plain = {
        "radius_1p4_km": "R1.4 (km)",
        "max_mass_msun": "Mmax (Msun)",
        "lambda_1p4": "Lambda1.4",
    }
    return plain.get(key, f"ln P({density} n_sat)")


def _render_report(report: dict[str, Any]) -> Iterator[Any]:
    columns = {"bias": ("bias", ".3f"), "half_width": ("half-width", ".3f")}
    columns["coverage"] = ("coverage", ".1%")
    settings, figures = report["settings"], {k: x for k, x in report["figures"].items() if x}
    if settings["method"] == "paper":
        columns["gaussian_coverage"] = ("of 2 sigma", ".0%")
    ranked = settings["calibrate"]
    yield table(
        f"95% intervals of {settings['count']} mocks, by the method {settings['method']}",
        ["", *(label for label, _ in columns.values()), *["uniform\nranks, p"] * ranked],
        (
            [
                _format_label(key),
                *(f"{x[c]['value']:{f}}+-{x[c]['error']:{f}}" for c, (_, f) in columns.items()),
                *[f"{x['uniform_ranks_p']:.2g}"] * ranked,
            ]
            for key, x in figures.items()
        ),
    )
    if failed := {status: n for status, n in report["statuses"].items() if status != "ok"}:
        listed = ", ".join(f"{n} {status.replace('_', ' ')}" for status, n in failed.items())
        yield f"Fits that gave no bands count as misses: {listed}."
    yield f"Wrote {report['out']}."


def closure(
    truth: Annotated[
        list[str] | None,
        Option(
            help="A prior, a built-in EoS or a table. Repeat it to take turns.  [default: smooth]"
        ),
    ] = None,
    count: Annotated[int, Option(help="How many mocks.")] = defaults.CLOSURE_MOCKS,
    stars: Stars = None,
    mergers: Mergers = 0,
    noise: Noise = defaults.MOCK_NOISE,
    masses: Masses = "uniform",
    even: Even = False,
    mass_range: MassRange = None,
    lambda_tilde_error: LambdaTildeError = None,
    mass_ratio_error: MassRatioError = None,
    merger_errors: MergerErrors = "equal",
    calibrate: Annotated[
        bool, Option("--calibrate", help="Draw truths and masses from the fit's own priors.")
    ] = False,
    method: Method = None,
    members: Annotated[
        int | None,
        Option(help=f"Samples of each fit.  {format_method_defaults('closure_members')}"),
    ] = None,
    steps: Steps = None,
    prior: Prior = "smooth",
    prior_options: PriorOptions = None,
    saturation_pressure: SaturationPressure = None,
    mass_prior: MassPrior = None,
    min_mass: MinMass = defaults.MIN_MASS,
    seed: Seed = 0,
    out: Annotated[Path, Option(help="The JSON file to write.")] = Path("closure.json"),
    gpu: Gpu = False,
    scheduler: Scheduler = None,
    resume: Annotated[bool, Option("--resume", help="Go on with an unfinished test.")] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Measure how often the bands of mock fits hold the truth.

    Example: eos-tov closure --truth polytrope --count 50 --noise 0.1
    """
    with running() as progress:
        report = et.closure(
            out,
            truths=truth or (),
            count=count,
            stars=stars,
            mergers=mergers,
            mass_range=parse_mass_range(mass_range),
            lambda_tilde_error=lambda_tilde_error,
            mass_ratio_error=mass_ratio_error,
            merger_errors=merger_errors,
            noise=noise,
            masses=masses,
            even=even,
            calibrate=calibrate,
            method=method,
            members=members,
            steps=steps,
            prior=prior,
            prior_options=parse_prior_options(prior_options),
            saturation_pressure=parse_saturation_pressure(saturation_pressure),
            mass_prior=mass_prior,
            min_mass=min_mass,
            seed=seed,
            device="cuda" if gpu else "cpu",
            scheduler=scheduler,
            resume=resume,
            force=force,
            progress=progress,
        )
    show({**report, "out": str(out)}, _render_report, as_json)
