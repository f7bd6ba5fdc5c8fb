"""The CPU seconds of each step of a fit's figures and bands.

Usage: python -m eos_tov.bench.figure_timing RESULT
"""

import gc
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from eos_tov.results import bands
from eos_tov.results.result import FitResult, load_result


def _run_steps(result: FitResult, directory: Path) -> Iterator[str]:
    """Yields the name of each step when it is done."""
    from eos_tov.plots.fit import plot_fit
    from eos_tov.plots.style import save_figure

    yield "import"
    figure = plot_fit(result)
    yield "plot"
    for suffix in ("png", "pdf"):
        save_figure(figure, directory / f"fit.{suffix}", force=False)
        yield suffix
    for write in bands.write_radius_band, bands.write_pressure_band, bands.write_sound_speed_band:
        write(result, directory / "band.csv")
    yield "csv"


def time_figures(result: FitResult) -> dict[str, float]:
    result.summary()
    seconds, start = {}, time.process_time()
    with TemporaryDirectory() as directory:
        for step in _run_steps(result, Path(directory)):
            seconds[step], start = round(time.process_time() - start, 3), time.process_time()
    return seconds | {"total": round(sum(seconds.values()), 3)}


if __name__ == "__main__":
    gc.set_threshold(200_000)  # as in the `eos-tov` program
    print(json.dumps(time_figures(load_result(sys.argv[1]))))
