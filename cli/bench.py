"""eos-tov bench"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import eos_tov as et
from eos_tov import defaults
from eos_tov.cli.options import AsJson, Force, Plot, Seed
from eos_tov.cli.output import Report, number, show, table
from eos_tov.cli.running import running

_ERROR_HEADINGS = ["M", "R", "Lambda"]
_MIN_REPORTED_SECONDS = 0.5  # seconds of compilation


def _format_value(value: float | None) -> str:
    """Three digits, and never an exponent."""
    return number(value, ",.0f" if value and value >= 99.95 else ".3g")


def _format_errors(row: Report) -> list[str]:
    return [number(error, ".0e") for error in row["max_relative_error"].values()]


def _render_solvers(name: str, rows: list[Report]) -> Any:
    def format_row(row: Report) -> list[str]:
        speedup = f"{_format_value(row['speed_up'])}x" if row["speed_up"] else ""
        cores = str(row["threads"] or "GPU")
        return [
            f"{row['solver']}, {row['setting']}",
            cores,
            _format_value(row["us_per_star"]),
            *_format_errors(row),
            speedup,
        ]

    title = f"{name.capitalize()}: 32 stars per EoS, with Lambda. Maximum relative errors"
    return table(
        title, ["", "cores", "us/star", *_ERROR_HEADINGS, "speed-up"], map(format_row, rows)
    )


def _render_curves(title: str, rows: list[Report]) -> Any:
    formatted = (
        [
            x["name"],
            _format_value(x["us"]),
            *_format_errors(x),
            _format_value(x["times_lalsimulation"]),
        ]
        for x in rows
    )
    return table(title, ["", "us", *_ERROR_HEADINGS, "speed-up"], formatted)


def _render_emulator(report: Report) -> Iterator[Any]:
    def format_row(row: Report) -> list[str]:
        batch = f"{row['batch']:,}{'*' if row['timed_eos'] < row['batch'] else ''}"
        times = (row[key] for key in ("solver_us_per_eos", "emulator_us_per_eos", "speed_up"))
        return [row["task"], batch, *map(_format_value, times)]

    rows = report["rows"]
    values, gradients = rows[0]["errors"], rows[-1]["errors"]
    title = (
        f"Emulator {report['name']} ({report['architecture']}), all cores, {report['prior']} EoSs"
    )
    headings = ["", "batch", "solver us/EoS", "emulator us/EoS", "speed-up"]
    yield table(title, headings, map(format_row, rows))
    tidal = values.get("lambda_rms_relative")
    yield (
        f"Rms errors: {1000 * values['radius_rms_km']:.1f} m, {values['mass_rms_msun']:.4f} Msun"
        f"{f', {tidal:.2%} in Lambda' if tidal else ''}."
    )
    for key, name in ("emulator", "its gradients"), ("solver", "the exact Jacobian"):
        yield (
            f"Median error of {name}: {gradients[key]['along_prior']:.1%} along the prior, "
            f"{gradients[key]['entries']:.1%} entry by entry."
        )
    if rows[-1]["timed_eos"] < rows[-1]["batch"]:
        yield f"* Timed on the first {rows[-1]['timed_eos']:,}. --full times them all."
    yield ""


def _render_compilations(report: Report) -> Any:
    rows = [["eos-tov's solver, once per machine", report["solver_compile_seconds"]]]
    rows += [
        [f"{row['solver']}, {row['setting']}, in each process", row["compile_seconds"]]
        for row in report["solver"]["polytropes"]
        if row["compile_seconds"] > _MIN_REPORTED_SECONDS
    ]
    rows += [
        [f"emulator {x['name']}, for each batch size", x["compile_seconds"]]
        for x in report["emulators"]
    ]
    title = "Compilation, which no time above includes"
    return table(title, ["", "seconds"], ([name, f"{seconds:.1f}"] for name, seconds in rows))


def _render_commands(rows: list[Report]) -> Any:
    def format_row(row: Report) -> list[str]:
        measured = f"{row['seconds']:.1f}", number(row["peak_memory_mb"], ",.0f")
        return [row["command"], *measured, str(row["exit_code"])]

    return table("Whole commands", ["", "seconds", "peak MB", "exit code"], map(format_row, rows))


def _render(report: Report) -> Iterator[Any]:
    machine = report["machine"]
    yield (
        f"{machine['system']}, {machine['cpu']} with {machine['vectors']}, threads: "
        f"{machine['threads']}, GPU: {machine['gpu'] or 'none'}"
    )
    yield ", ".join(f"{name} {version}" for name, version in machine["versions"].items()) + "\n"
    yield from (_render_solvers(*workload) for workload in report["solver"].items())
    eos_counts = {row["solver"]: row["judged_eos"] for row in report["solver"]["polytropes"]}
    yield f"EoSs evaluated for errors: {', '.join(f'{k} {n}' for k, n in eos_counts.items())}."
    yield "speed-up: of eos-tov on one core, at a setting with no error larger than the peer's."
    yield "It is omitted where a faster setting of the peer matches the same setting of eos-tov.\n"
    yield _render_curves("One curve of a polytrope", report["curve"]["polytrope"])
    yield _render_curves("One curve of a 1,000-row table, with set-up", report["curve"]["table"])
    for emulator in report["emulators"]:
        yield from _render_emulator(emulator)
    yield _render_compilations(report)
    if report["commands"]:
        yield _render_commands(report["commands"])
    if report["missing_peers"]:
        yield (
            f"Not installed: {', '.join(report['missing_peers'])}. The `peers` extra installs "
            "LALSimulation. jester and RePrimAnd run in a Python 3.12 environment: "
            "see --peer-python."
        )
    yield from report["notes"]
    yield from (f"Wrote {path}." for path in report["written"])


def bench(
    emulator: Annotated[
        list[Path] | None, Option(help="Also time this file from `train`. Repeat it for more.")
    ] = None,
    plot: Plot = None,
    full: Annotated[
        bool, Option("--full", help="Also time whole commands. It takes about 20 minutes.")
    ] = False,
    count: Annotated[
        int, Option(help="EoSs in the solver's batch, for each thread.")
    ] = defaults.BENCH_EOS,
    peer_python: Annotated[
        str | None,
        Option(metavar="PATH", help="The Python of an environment with jester or RePrimAnd."),
    ] = None,
    seed: Seed = 0,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Time the solver, its peers and the emulators.

    Example: eos-tov bench --plot bench.png
    """
    with running() as progress:
        from eos_tov.plots.style import check_figure_target, save_figure

        if plot:
            check_figure_target(plot, force=force)
        report = et.run_benchmarks(
            count=count,
            emulators=emulator or (),
            full=full,
            seed=seed,
            peer_python=peer_python,
            progress=progress,
        )
        if plot:
            save_figure(et.plot_benchmarks(report), plot, force=force)
    show({**report, "written": [str(plot)] if plot else []}, _render, as_json)
