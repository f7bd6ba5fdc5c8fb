"""Training an emulator, and opening one."""

from contextlib import suppress
from itertools import count
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

from eos_tov import defaults
from eos_tov.datasets.file import read_header
from eos_tov.errors import InputError, require
from eos_tov.io.atomic import PathLike, check_output_path, write_file_set
from eos_tov.priors.draws import check_seed
from eos_tov.progress import Progress, ignore_progress

if TYPE_CHECKING:
    from eos_tov.nn.prediction import Emulator

_MIN_TRAINING_ROWS = 100


def load_emulator(path: PathLike | None = None) -> "Emulator":
    """A file that `train` wrote, or a shipped emulator: the default, or the name "wavenet"."""
    from eos_tov.nn.emulator import read_emulator

    return read_emulator(path)


def _choose_architecture(dataset: PathLike, architecture: str | None) -> str:
    """Check that the dataset suits it. The paper's method cannot use the general default."""
    names = ("moments", "resmlp", *defaults.PAPER_ARCHITECTURES)
    require(
        architecture is None or architecture.lower() in names,
        f"unknown architecture {architecture!r}. Choose from {', '.join(names)}.",
    )
    settings, counts = read_header(dataset)
    architecture = (
        architecture or ("resmlp" if settings["prior"] == "paper" else "moments")
    ).lower()
    require(
        counts.kept >= _MIN_TRAINING_ROWS,
        f"{dataset} holds {counts.kept} EoSs, and training needs at least {_MIN_TRAINING_ROWS}.",
    )
    require(
        settings["prior"] != "quark",
        f"{dataset} holds self-bound matter, whose pressure is zero on part of the grid. An "
        "emulator takes the logarithm of the pressure, so choose another prior.",
    )
    points = settings["grid_points"]
    require(
        architecture not in defaults.PAPER_ARCHITECTURES or points in defaults.PAPER_GRID_POINTS,
        f"{dataset} has {points} grid points, and {architecture} exists only for 32 and 128. "
        "Build a dataset with one of those as `grid_points`.",
    )
    return architecture


def _check_checkpoint_path(out: Path, may_exist: bool) -> Path:
    require(out.suffix == ".keras", f"the emulator's name must end in .keras, not {out}.")
    checkpoint = Path(f"{check_output_path(out, force=may_exist)}.checkpoint")
    require(
        may_exist or not checkpoint.exists(),
        f"{checkpoint} holds an unfinished training. Pass `resume=True` to continue, or "
        "`force=True` to restart.",
    )
    return checkpoint


def _choose_loss_plot_path(out: Path, *, force: bool) -> Path:
    """Only the plot of the emulator that is replaced may go. Any other file keeps its name."""
    replaced = None
    if force and out.is_file():
        with suppress(InputError):
            replaced = load_emulator(out).record.get("loss_plot")
    names = (f"{out.stem}-loss{f'-{n}' if n > 1 else ''}.png" for n in count(1))
    unused = next(x for x in map(out.with_name, names) if x.name == replaced or not x.exists())
    return check_output_path(unused, force=force)


def train(
    dataset: PathLike,
    out: PathLike,
    *,
    architecture: str | None = None,
    epochs: int | None = None,
    minutes: float | None = None,
    seed: int = 0,
    resume: bool = False,
    force: bool = False,
    progress: Progress = ignore_progress,
) -> "Emulator":
    """Train an emulator, and save it with a plot of its loss. Its `record` holds its errors.

    Training ends after `epochs` or `minutes`, whichever is first; with neither, after 20 epochs.
    The default `architecture` is "moments", or "resmlp" for a dataset of the prior paper.
    """
    out = Path(out)
    epochs = defaults.EPOCHS if epochs is None and minutes is None else epochs
    require(epochs is None or epochs >= 1, f"`epochs` must be at least 1, not {epochs}.")
    require(minutes is None or 0 < minutes < inf, f"`minutes` must be above 0, not {minutes}.")
    checkpoint = _check_checkpoint_path(out, resume or force)
    architecture = _choose_architecture(dataset, architecture)
    seed = check_seed(seed)
    progress("Loading TensorFlow", 0, 0)
    plot = _choose_loss_plot_path(out, force=force)
    from eos_tov.nn.checkpoint import check_same_training
    from eos_tov.nn.trainer import Budget
    from eos_tov.nn.training import build_training_settings, train_emulator
    from eos_tov.plots.training import plot_training

    settings = build_training_settings(dataset, architecture, Budget(epochs, minutes), seed)
    resuming = resume and checkpoint.exists()
    if resume and out.exists() and not resuming:
        finished = load_emulator(out)
        check_same_training(finished.record, settings, out)
        if "history" in finished.record:  # otherwise it predates resumable training
            return finished
    check_output_path(out, force=force)
    if not resuming:
        checkpoint.unlink(missing_ok=True)
    emulator = train_emulator(dataset, settings, checkpoint, resuming, progress)
    emulator.record["loss_plot"] = plot.name
    with write_file_set([plot, Path(out)], force=force) as staged:
        plot_training(emulator.record).savefig(staged[plot], dpi=150)
        emulator.save(staged[Path(out)])
    checkpoint.unlink(missing_ok=True)
    return emulator
