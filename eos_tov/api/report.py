"""The output directory of a fit."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from eos_tov.errors import InputError
from eos_tov.io.atomic import PathLike, check_replaceable, write_file_set
from eos_tov.results import bands
from eos_tov.results.result import FitResult, load_result

_BANDS: dict[str, Callable[[FitResult, Path], None]] = {
    "radius_band.csv": bands.write_radius_band,
    "pressure_band.csv": bands.write_pressure_band,
    "sound_speed_band.csv": bands.write_sound_speed_band,
}
_PAPER_BANDS = {"star_ellipses.csv": bands.write_star_ellipses}
_FIGURES = ("fit.png", "fit.pdf")
FILES = ("result.h5", "summary.json", *_FIGURES, *_BANDS)


def _list_files(directory: Path, status: str, method: str) -> list[Path]:
    """What a fit writes. A failed one has no bands."""
    writers = _BANDS | (_PAPER_BANDS if method == "paper" else {}) if status == "ok" else {}
    return [directory / name for name in ("result.h5", "summary.json", *_FIGURES, *writers)]


def _list_earlier_files(directory: Path) -> list[Path]:
    """Those of the fit that the directory holds, by its summary or else by its result."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        summary = json.loads((directory / "summary.json").read_bytes())
        if {"radius_1p4_km", "sources", "members", "seed"} <= set(summary):
            return _list_files(directory, summary["status"], summary.get("method", "network"))
    with suppress(InputError, OSError, KeyError):
        summary = load_result(directory / "result.h5").summary()
        files = _list_files(directory, summary["status"], summary["method"])
        return [path for path in files if path.name != "summary.json"]
    return []


def check_report_directory(directory: PathLike, *, force: bool) -> None:
    paths = [Path(directory, name) for name in FILES]
    check_replaceable(paths, _list_earlier_files(Path(directory)), force=force)


def write_report(result: FitResult, directory: PathLike, *, force: bool = False) -> None:
    """Write the result, its summary, its figure and, unless the fit failed, its bands.

    They replace all files of an earlier fit, and no others, in one transaction.
    """
    from eos_tov.plots.fit import plot_fit
    from eos_tov.plots.style import save_figure

    directory, summary = Path(directory), result.summary()
    paths = _list_files(directory, summary["status"], summary["method"])
    earlier = _list_earlier_files(directory)
    check_replaceable(paths, earlier, force=force)
    with write_file_set(paths, force=force, obsolete=earlier) as staged:
        scratch = {path.name: staged[path] for path in paths}
        scratch["summary.json"].write_text(json.dumps(summary, indent=2) + "\n")
        result.save(scratch["result.h5"])
        figure = plot_fit(result)
        for name in _FIGURES:
            save_figure(figure, scratch[name], force=False)
        for name, write_band in (_BANDS | _PAPER_BANDS).items():
            if name in scratch:
                write_band(result, scratch[name])
