"""eos-tov plot"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import eos_tov as et
from eos_tov.cli.options import (
    EOS_HELP,
    AllowCoarse,
    AsJson,
    Columns,
    Force,
    Interval,
    Surface,
    Units,
    check_outputs,
    parse_polytrope,
)
from eos_tov.cli.output import show
from eos_tov.cli.running import running
from eos_tov.errors import require
from eos_tov.io.atomic import write_file_set


def _get_default_labels(paths: list[Path]) -> list[str]:
    return [(x.parent if x.name == "result.h5" else x).resolve().name for x in paths]


def plot(
    results: Annotated[list[Path], Argument(help="Directories of fits, or their result.h5.")],
    out: Annotated[Path, Option(help="The figure of the bands: .png, .pdf or .svg.")] = Path(
        "bands.png"
    ),
    panels: Annotated[
        list[str] | None,
        Option(
            "--panel",
            help="mass-radius, tidal, pressure, sound-speed, pressure-energy, trace-anomaly, "
            "mergers, inertia or symmetry-energy. Repeatable; one alone has a column's width.  "
            "[default: the first six, and any that the data need]",
        ),
    ] = None,
    corner: Annotated[
        Path | None, Option(help="Also draw quantities against each other, in this file.")
    ] = None,
    quantities: Annotated[
        list[str] | None,
        Option(
            "--quantity",
            help="One for the corner plot, such as radius_1p6 or a parameter of the prior. "
            "Repeatable.  [default: the key figures]",
        ),
    ] = None,
    label: Annotated[
        list[str] | None,
        Option(help="A name for each result.  [default: its directory's]"),
    ] = None,
    interval: Interval = None,
    eos: Annotated[list[str] | None, Option(help=f"An EoS to draw. {EOS_HELP} Repeatable.")] = None,
    truth: Annotated[str | None, Option(help="The EoS of a mock, as for --eos.")] = None,
    truth_polytrope: Annotated[
        str | None, Option(metavar="LOGP1,G1,G2,G3", help="The same, for mock --polytrope.")
    ] = None,
    columns: Columns = None,
    units: Units = None,
    surface: Surface = "auto",
    allow_coarse: AllowCoarse = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Draw a saved fit, or overlay several.

    Example: eos-tov plot obs-fit obs-prior --eos SLy --out both.pdf --corner corner.pdf
    """
    with running() as progress:
        from eos_tov.plots.style import check_figure_target, save_figure

        require(
            corner or not quantities, "--quantity is for a corner plot. Name one with --corner."
        )
        require(not (truth and truth_polytrope), "give --truth or --truth-polytrope, not both.")
        paths, names = [out, *filter(None, [corner])], [*(eos or ()), *filter(None, [truth])]
        check_outputs(paths, force=force, inputs=names)
        for path in paths:
            check_figure_target(path, force=force)
        progress("Drawing", 0, 0)
        loaded = [et.load_result(path) for path in results]
        models = [
            et.load_eos(x, columns=columns, units=units, surface=surface, allow_coarse=allow_coarse)
            for x in names
        ]
        true_eos = models.pop() if truth else truth_polytrope and parse_polytrope(truth_polytrope)
        labels = label or _get_default_labels(results)
        options: dict[str, Any] = {"eos": models, "truth": true_eos or None, "interval": interval}
        figures = [et.plot_fits(loaded, labels, panels=panels, **options)]
        if corner:
            figures.append(et.plot_corner(loaded, labels, quantities=quantities, **options))
        with write_file_set(paths, force=force) as staged:
            for path, figure in zip(paths, figures, strict=True):
                save_figure(figure, staged[path], force=False)
    written = [str(path) for path in paths]
    show({"written": written}, lambda _: [f"Wrote {path}." for path in written], as_json)
