"""Options that several commands share."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import eos_tov as et
from eos_tov import defaults
from eos_tov.errors import require
from eos_tov.io.atomic import check_output_path

if TYPE_CHECKING:
    from eos_tov.eos.model import EquationOfState


def format_method_defaults(setting: str) -> str:
    each = (f"{name}, {getattr(method, setting)}" for name, method in defaults.METHODS.items())
    return f"[default: {'; '.join(each)}]"


AsJson = Annotated[bool, Option("--json", help="Print one JSON object in place of tables.")]
Force = Annotated[bool, Option("--force", help="Replace files that exist.")]
Seed = Annotated[int, Option(help="Seed of the random numbers.")]
Rtol = Annotated[float, Option(help="Relative tolerance of mass and radius.")]
Method = Annotated[
    str | None,
    Option(
        help="network; posterior, by the exact solver alone; or paper, to reproduce Soma et al.  "
        "[default: network, if it supports the prior]"
    ),
]
Steps = Annotated[
    int | None,
    Option(
        help=f"Steps of the optimizer, or the most MCMC steps.  {format_method_defaults('steps')}"
    ),
]
Stars = Annotated[
    int | None,
    Option(help=f"Stars in a mock.  [default: {defaults.MOCK_STARS}, or 0 with --mergers]"),
]
Mergers = Annotated[int, Option(help="Mergers in a mock.")]
MassRange = Annotated[
    str | None,
    Option(metavar="LOW,HIGH", help="Of the true masses, in Msun.  [default: 1 to Mmax]"),
]
LambdaTildeError = Annotated[
    float | None, Option(help="A merger's error in Lambda-tilde.  [default: --noise times it]")
]
MassRatioError = Annotated[
    float | None, Option(help="A merger's error in the mass ratio.  [default: --noise]")
]
MergerErrors = Annotated[
    str,
    Option(help="equal; or distance, where those errors are the farthest merger's in a volume."),
]
Noise = Annotated[
    float, Option(help="Relative scatter. 0 gives exact points with stated errors of 0.2%.")
]
Even = Annotated[bool, Option("--even", help="Space the masses evenly.")]
Plot = Annotated[Path | None, Option(help="Draw a figure: .png, .pdf or .svg.")]
Prior = Annotated[
    str,
    Option(
        help="The prior over EoSs: smooth, polytrope, spectral, metamodel, phase-transition, "
        "quark, neural, mixed, wide or paper. A fit also takes a directory or archive of tables."
    ),
]
PriorOptions = Annotated[
    list[str] | None,
    Option(
        "--prior-option",
        metavar="NAME=LOW,HIGH",
        help="A range of the prior, or NAME=VALUE for one value. Repeat it for several.",
    ),
]
MassPrior = Annotated[
    str | None,
    Option(
        help="flat; uniform-to-mmax, if the stars fill the range up to Mmax; or population, fitted "
        "with the EoS.  [default: flat; population for 16 or more sources of uncertain mass]"
    ),
]
Masses = Annotated[
    str,
    Option(help="uniform up to Mmax; clustered at 1.35 Msun, with one heavy pulsar; or bimodal."),
]
SaturationPressure = Annotated[
    str | None,
    Option(
        metavar="LOW,HIGH", help="The prior's range of P at n_sat, in MeV/fm^3.  [default: 1.5,8]"
    ),
]
Interval = Annotated[
    float | None,
    Option(help="The level of the credible intervals, in percent.  [default: 95, or the fit's]"),
]
MinMass = Annotated[float, Option(help="The lightest star that a source may be, in Msun.")]
ConfidenceLevel = Annotated[
    str | None,
    Option(help='The level of the file\'s errors: 68, 90, 95 or "2 sigma".  [default: 68]'),
]
ChiralEft = Annotated[Path | None, Option(help="A file with a band of pressures from chiral EFT.")]
ChiralEftColumns = Annotated[
    str | None, Option(help='Its columns, where it has no header: "n low high - -".')
]
ChiralEftTo = Annotated[float, Option(help="Use the band up to this many saturation densities.")]
ChiralEftHard = Annotated[
    bool, Option("--chiral-eft-hard", help="Exclude every EoS that leaves the band.")
]
Pqcd = Annotated[bool, Option("--pqcd", help="Require consistency with perturbative QCD.")]
PqcdDensity = Annotated[
    float | None,
    Option(
        help="Require it at this many saturation densities.  [default: the heaviest star's center]"
    ),
]
SymmetryEnergy = Annotated[
    list[str] | None,
    Option(help='PREX, CREX, or values in MeV such as "J=32+-1,L=54+-8". Repeatable.'),
]
Gpu = Annotated[bool, Option("--gpu", help="Evaluate the likelihood on an NVIDIA GPU.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this dask.distributed cluster.")
]
EOS_HELP = "A table's path, or a name: SLy, PS, DD2, SFHo, BHBLphi, APR4, or one like MPA1-pp."
POLYTROPE = Option(
    metavar="LOGP1,G1,G2,G3",
    help="A four-parameter polytrope of Read et al. (2009); log10 p1 in dyn/cm^2.",
)
Columns = Annotated[
    str | None,
    Option(help='A table\'s columns: "n P eps", "- eps[g/cm^3] P[Pa]", "rho0 P" or "mu P".'),
]
Units = Annotated[
    str | None,
    Option(help="A table's units: nuclear, cgs, si, m^-2, km^-2, Msun^-2."),
]
Model = Annotated[str | None, Option(help="The model to read, from a file that holds several.")]
AllowCoarse = Annotated[
    bool, Option("--allow-coarse", help="Accept a table whose stars depend on the interpolation.")
]
Surface = Annotated[
    str,
    Option(
        help="What lies below a table: auto, self-bound, polytrope, or the crust SLy, PS or DD2."
    ),
]


def check_outputs(paths: list[Path], *, force: bool, inputs: Iterable[str] = ()) -> None:
    resolved = {path.resolve() for path in paths}
    require(len(resolved) == len(paths), "two outputs have one name.")
    for given in filter(Path.is_file, map(Path, inputs)):
        require(given.resolve() not in resolved, f"{given} is an input. Name another output.")
    for path in paths:
        check_output_path(path, force=force)


def whole_number(text: str) -> int:
    """Also as 1e6."""
    number = float(text)
    if not number.is_integer():
        raise ValueError(text)
    return int(number)


def parse_numbers(text: str, option: str, example: str, count: int | None = None) -> list[float]:
    try:
        numbers = [float(word) for word in text.split(",")]
    except ValueError:
        numbers = []
    words = {None: "numbers", 2: "two numbers", 4: "four numbers"}[count]
    require(
        numbers and count in (None, len(numbers)),
        f"{option} takes {words}, such as {example}, not {text!r}.",
    )
    return numbers


def parse_mass_range(text: str | None) -> list[float] | None:
    return None if text is None else parse_numbers(text, "--mass-range", "1.1,2.0", 2)


def parse_saturation_pressure(text: str | None) -> list[float] | None:
    return None if text is None else parse_numbers(text, "--saturation-pressure", "1.5,8", 2)


def parse_prior_options(texts: list[str] | None) -> dict[str, Any] | None:
    options: dict[str, Any] = {}
    for text in texts or ():
        name, separator, value = (part.strip() for part in text.partition("="))
        name = name.replace("-", "_")
        require(separator, f"--prior-option takes NAME=LOW,HIGH or NAME=VALUE, not {text!r}.")
        require(name not in options, f"--prior-option sets {name} twice.")
        if name == "crust":
            options[name] = value
        else:
            numbers = parse_numbers(value, f"--prior-option {name}", "40,80")
            options[name] = numbers[0] if len(numbers) == 1 else numbers
    return options or None


def parse_polytrope(text: str) -> "EquationOfState":
    numbers = parse_numbers(text, "--polytrope", "34.384,3.005,2.988,2.851", 4)
    eos = et.four_parameter_polytrope(*numbers)
    name = ",".join(f"{number:g}" for number in numbers)
    return replace(eos, name=name, source="a four-parameter polytrope of Read et al. (2009)")


def load_models(names: list[str], polytropes: list[str], **options: Any) -> list["EquationOfState"]:
    """`options` are those of `load_eos`."""
    require(names or polytropes, "name an EoS, such as SLy or a table's path, or give --polytrope.")
    for name in names:
        require(
            not re.fullmatch(r"[\d.]+", name) or Path(name).exists(),
            f"{name} is no EoS. Give several masses with commas, as in --mass 1.4,2.0.",
        )
    tables = [et.load_eos(name, **options) for name in names]
    return tables + [parse_polytrope(text) for text in polytropes]
