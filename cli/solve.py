"""eos-tov solve"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import eos_tov as et
from eos_tov import defaults
from eos_tov.cli.options import (
    EOS_HELP,
    POLYTROPE,
    AllowCoarse,
    AsJson,
    Columns,
    Force,
    Model,
    Plot,
    Rtol,
    Surface,
    Units,
    check_outputs,
    load_models,
    parse_numbers,
)
from eos_tov.cli.output import number, show, table
from eos_tov.cli.running import running
from eos_tov.errors import NoSuchStarError, require
from eos_tov.io.atomic import write_file_set

# By key: the label, the format, and the unit in which it is shown.
_STATISTICS = {
    "max_mass_msun": ("Mmax (Msun)", ".4f", 1),
    "radius_at_max_mass_km": ("R at Mmax (km)", ".3f", 1),
    "radius_1p4_km": ("R1.4 (km)", ".3f", 1),
    "lambda_1p4": ("Lambda1.4", ".2f", 1),
    "causal_limit_mass_msun": ("M at cs = c (Msun)", ".4f", 1),
}
_STARS = {
    "mass_msun": ("M\n(Msun)", ".4f", 1),
    "radius_km": ("R\n(km)", ".3f", 1),
    "lambda": ("Lambda", ".5g", 1),
    "baryon_mass_msun": ("Mb\n(Msun)", ".4f", 1),
    "moment_of_inertia_g_cm2": ("I (1e45\ng cm^2)", ".4f", 1e45),
    "central_density_fm3": ("n_c\n(fm^-3)", ".4f", 1),
    "branch": ("branch", ".0f", 1),
}
_CENTRAL_VALUES = {
    "mass_msun": ("M\n(Msun)", ".4f", 1),
    "love_number_k2": ("k2", ".5f", 1),
    "central_pressure_mev_fm3": ("P_c\n(MeV/fm^3)", ".5g", 1),
    "central_energy_density_mev_fm3": ("eps_c\n(MeV/fm^3)", ".5g", 1),
    "central_cs2": ("cs^2/c^2\nat the centre", ".4f", 1),
}


def _format_cells(record: dict[str, Any], columns: dict[str, Any]) -> list[str]:
    return [
        number(record[key] and record[key] / unit, spec) for key, (_, spec, unit) in columns.items()
    ]


def _render_report(report: dict[str, Any]) -> Iterator[Any]:
    def get_labels(columns: dict[str, Any]) -> list[str]:
        return [label for label, _, _ in columns.values()]

    models = report.get("models", [report])
    for model in models:
        yield f"{model['name']} ({model['source']})"
        yield from (f"  {note}" for note in model["notes"])
        stars = model["stars"] or (model["sequence"] if len(models) == 1 else [])
        yield ""
        if stars:
            rows = (
                [*_format_cells(star, _STARS), "yes" if star["causal"] else "no"] for star in stars
            )
            yield table("Stable stars", [*get_labels(_STARS), "causal"], rows)
        if model["stars"]:
            yield table(
                "Central values",
                get_labels(_CENTRAL_VALUES),
                (_format_cells(s, _CENTRAL_VALUES) for s in stars),
            )
        if len(model["branches"]) > 1:
            spans = (
                f"{b['min_mass_msun']:.4f} to {b['max_mass_msun']:.4f}" for b in model["branches"]
            )
            yield f"  Stable branches: {' and '.join(spans)} Msun."
    rows = ([model["name"], *_format_cells(model, _STATISTICS)] for model in models)
    yield table("Key figures", ["", *get_labels(_STATISTICS)], rows)
    for model in models:
        yield from (f"{model['name']}: {warning}" for warning in model["warnings"])
    yield from (f"Wrote {path}." for path in report["written"])


def _parse_masses(given: list[str]) -> list[float]:
    masses = [mass for text in given for mass in parse_numbers(text, "--mass", "1.4,2.0")]
    require(all(0 < mass < 100 for mass in masses), f"--mass is in Msun and positive, not {given}.")
    return masses


def solve(
    eos: Annotated[list[str] | None, Argument(help=EOS_HELP, show_default=False)] = None,
    polytrope: Annotated[list[str] | None, POLYTROPE] = None,
    mass: Annotated[
        list[str] | None, Option(metavar="M,M", help="Give the stars of these masses, in Msun.")
    ] = None,
    csv: Annotated[
        Path | None, Option("--csv", "--out", help="Write the whole sequence to this CSV file.")
    ] = None,
    plot: Plot = None,
    profile: Annotated[
        Path | None, Option(help="Write the radial profiles of --mass (or 1.4) to this CSV file.")
    ] = None,
    eos_table: Annotated[
        Path | None,
        Option("--table", help="Write the EoS for LALSimulation; or, to a .csv, as n, P and eps."),
    ] = None,
    columns: Columns = None,
    units: Units = None,
    model: Model = None,
    surface: Surface = "auto",
    allow_coarse: AllowCoarse = False,
    rtol: Rtol = defaults.TIGHT_RTOL,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Give the stars of an EoS, or compare several.

    Example: eos-tov solve SLy my_table.csv --mass 1.4,2.0 --plot both.png
    """
    written = [path for path in (profile, csv, eos_table, plot) if path]
    with running():
        masses = _parse_masses(mass or [])
        check_outputs(written, force=force, inputs=eos or ())
        if plot:
            from eos_tov.plots.style import check_figure_target, save_figure

            check_figure_target(plot, force=force)
        models = load_models(
            eos or [],
            polytrope or [],
            columns=columns,
            units=units,
            model=model,
            surface=surface,
            allow_coarse=allow_coarse,
        )
        require(not eos_table or len(models) == 1, "--table writes one EoS. Give just one.")
        families = [et.solve_family(member, rtol=rtol) for member in models]
        for requested in masses:
            if not any(family.count_at_mass(requested) for family in families):
                raise NoSuchStarError(
                    max(families, key=lambda f: f.max_mass).format_missing_star_message(requested)
                )
        reports = [et.summarise_family(family, masses) for family in families]
        with write_file_set(written, force=force) as staged:
            if profile:
                et.save_profiles(families, masses or [1.4], staged[profile])
            if csv:
                et.save_sequences(families, staged[csv])
            if eos_table:
                et.save_eos(models[0], staged[eos_table])
            if plot:
                save_figure(et.plot_families(families), staged[plot], force=False)
    report = reports[0] if len(reports) == 1 else {"models": reports}
    show({**report, "written": list(map(str, written))}, _render_report, as_json)
