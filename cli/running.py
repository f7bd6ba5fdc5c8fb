"""What every command does around its work: progress, notices and errors, all on stderr."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from eos_tov.cli.flags import format_for_cli
from eos_tov.errors import EosTovError, InputError
from eos_tov.progress import Progress


def _compile_notice(console: Console) -> AbstractContextManager:
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                console.print("Compiling for this machine, which each part needs only once.")

        def on_end(self, _: event.Event) -> None:
            pass

    return event.install_listener("numba:compile", Notice())


@contextmanager
def _progress_bar(console: Console) -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line for each stage and for each tenth of it."""
    columns = TextColumn("{task.description}"), BarColumn(), TaskProgressColumn()
    bar = Bar(
        *columns,
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    shown = ("", 0)

    def report(stage: str, done: int, total: int) -> None:
        nonlocal shown
        if stage != shown[0]:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(stage, total=total or None)
        bar.update(bar.task_ids[0], completed=done)
        tenth = 10 * done // max(total, 1)
        if not console.is_terminal and (stage, tenth) != shown:
            console.print(f"{stage} {done / total:.0%}" if total else stage)
        shown = (stage, tenth)

    with bar:
        yield report


@contextmanager
def running() -> Iterator[Progress]:
    """Bad input exits 2 and other failures 1, with a message and no traceback."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    try:
        with _compile_notice(console), _progress_bar(console) as progress:
            yield progress
    except (EosTovError, OSError) as error:
        lines = f"Error: {error}", *getattr(error, "__notes__", ())
        console.print(format_for_cli("\n".join(lines)), style="red")
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except KeyboardInterrupt as interrupt:
        console.print("Interrupted.", *map(format_for_cli, getattr(interrupt, "__notes__", ())))
        raise typer.Exit(130) from None
