"""The output directory of a comparison."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from eos_tov.comparison.result import Comparison
from eos_tov.errors import require
from eos_tov.io.atomic import PathLike, check_replaceable, write_csv, write_file_set

_SUMMARY, _FIGURES = "comparison.json", ("comparison.png", "comparison.pdf")


def _get_stem(index: int, name: str) -> str:
    """The number keeps apart names that differ only in characters that a file cannot have."""
    return f"{index + 1}-{re.sub(r'[^A-Za-z0-9-]+', '_', name)[:60]}"


def _list_files(directory: Path, names: Sequence[str], kinds: Sequence[str]) -> list[Path]:
    """All that a comparison of these models may write."""
    suffixes = {"prior": [".h5"], "tables": [".h5", "-ranking.csv"], "eos": []}
    own = [
        _get_stem(index, name) + suffix
        for index, (name, kind) in enumerate(zip(names, kinds, strict=True))
        for suffix in suffixes[kind]
    ]
    return [directory / name for name in (_SUMMARY, *_FIGURES, *own)]


def _list_earlier_files(directory: Path) -> list[Path]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        summary = json.loads((directory / _SUMMARY).read_bytes())
        if summary["format"] == "eos-tov comparison":
            names, kinds = ([x[key] for x in summary["models"]] for key in ("name", "kind"))
            return _list_files(directory, names, kinds)
    return []


def check_comparison_outputs(
    directory: PathLike | None,
    plot: PathLike | None,
    names: Sequence[str] = (),
    kinds: Sequence[str] = (),
    *,
    force: bool,
) -> None:
    if directory is not None:
        paths = _list_files(Path(directory), names, kinds)
        check_replaceable(paths, _list_earlier_files(Path(directory)), force=force)
    if plot is not None:
        from eos_tov.plots.style import check_figure_target

        check_figure_target(plot, force=force)
        require(
            directory is None or not Path(directory).resolve().is_relative_to(Path(plot).resolve()),
            f"{plot} cannot be both the figure `plot` and a directory for `out`.",
        )


def _list_writers(comparison: Comparison) -> dict[str, Callable[[Path], object]]:
    """By the name of each file in the directory, but for the figures."""
    text = json.dumps(comparison.summary(), indent=2) + "\n"
    writers: dict[str, Callable[[Path], object]] = {_SUMMARY: lambda path: path.write_text(text)}
    for index, model in enumerate(comparison.models):
        stem = _get_stem(index, model.name)
        if model.result:
            writers[f"{stem}.h5"] = model.result.save
        if model.ranking:
            columns = model.ranking._asdict()
            writers[f"{stem}-ranking.csv"] = partial(write_csv, columns=columns, force=False)
    return writers


def write_comparison(
    comparison: Comparison, directory: PathLike | None, plot: PathLike | None = None, *, force: bool
) -> None:
    """Replace `plot` and all files of an earlier comparison, and no others, in one transaction."""
    from eos_tov.plots.comparison import plot_comparison
    from eos_tov.plots.style import save_figure

    write_figure = partial(save_figure, plot_comparison(comparison), force=False)
    writers, earlier = {}, []
    if directory is not None:
        by_name = _list_writers(comparison) | dict.fromkeys(_FIGURES, write_figure)
        writers = {Path(directory, name): write for name, write in by_name.items()}
        earlier = _list_earlier_files(Path(directory))
        check_replaceable(writers, earlier, force=force)
    if plot is not None and Path(plot).resolve() not in map(Path.resolve, writers):
        writers[Path(plot)] = write_figure
    with write_file_set(list(writers), force=force, obsolete=earlier) as staged:
        for path, write in writers.items():
            write(staged[path])
