"""The `eos-tov` program. Commands import the library only when they run, to keep --help fast."""

from typing import Annotated, Any, cast

import typer

from eos_tov.cli.bench import bench
from eos_tov.cli.build_dataset import build_dataset
from eos_tov.cli.closure import closure
from eos_tov.cli.compare import compare
from eos_tov.cli.example import example
from eos_tov.cli.export import export
from eos_tov.cli.fit import fit
from eos_tov.cli.flags import current_flags
from eos_tov.cli.mock import mock
from eos_tov.cli.plot import plot
from eos_tov.cli.report import report
from eos_tov.cli.solve import solve
from eos_tov.cli.train import train

app = typer.Typer(
    help="The equation of state (EoS) of neutron-star matter, from measured masses and radii.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (
    example,
    fit,
    compare,
    report,
    plot,
    export,
    solve,
    mock,
    closure,
    build_dataset,
    train,
    bench,
):
    app.command()(command)


def _show_version(requested: bool) -> None:
    if requested:
        from importlib.metadata import version

        typer.echo(f"eos-tov {version('eos-tov')}")
        raise typer.Exit


@app.callback()
def _configure_command(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    commands = cast(Any, context.command).commands
    parameters = commands[context.invoked_subcommand].params
    current_flags.set({x.name: x.opts[0] for x in parameters if x.opts[0].startswith("--")})
