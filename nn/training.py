"""Training an emulator on a dataset."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from eos_tov.datasets.file import load_dataset, read_header
from eos_tov.errors import EosTovError
from eos_tov.io.atomic import PathLike
from eos_tov.nn.accuracy import (
    compute_emulator_errors,
    compute_paper_scores,
    select_evaluated_stars,
)
from eos_tov.nn.architectures import ARCHITECTURES, build_network
from eos_tov.nn.checkpoint import check_same_training, read_settings
from eos_tov.nn.moment_examples import rebuild_eos
from eos_tov.nn.moment_scaling import MomentScaling
from eos_tov.nn.prediction import Emulator
from eos_tov.nn.scaling import MASS_SCALE
from eos_tov.nn.stream import BatchStream
from eos_tov.nn.trainer import DIVERGENCE_MESSAGE, Budget, Trainer
from eos_tov.progress import Progress

_MAX_HELD_OUT = 20_000
_VALIDATION_BATCHES = 8  # of held-out rows, for the loss curve


def build_training_settings(
    dataset: PathLike, architecture: str, budget: Budget, seed: int
) -> dict[str, Any]:
    """The settings that determine a training run. The last rows of the dataset are held out."""
    settings, counts = read_header(dataset)
    held_out = min(counts.kept // 10, _MAX_HELD_OUT)
    return {
        "architecture": architecture,
        "dataset": settings,
        "seed": seed,
        **budget._asdict(),
        "training_rows": counts.kept - held_out,
        "held_out_rows": held_out,
    }


def train_emulator(
    dataset: PathLike, settings: dict[str, Any], checkpoint: Path, resume: bool, progress: Progress
) -> Emulator:
    """Train, and measure the errors on the held-out rows."""
    start_time, record = time.perf_counter(), dict(settings)
    architecture, training_rows = record["architecture"], record["training_rows"]
    if resume:
        check_same_training(read_settings(checkpoint), settings, checkpoint)
    held_out = load_dataset(dataset, slice(training_rows, None))
    select_evaluated_stars(held_out, held_out.stable)  # raises before training if there are none

    points, definition = len(held_out.density), ARCHITECTURES[architecture]
    stream = BatchStream(dataset, training_rows, points, definition.batch_stars // points)
    data_range = stream.compute_data_range(progress)
    scaling = definition.scaling.from_sample(data_range, stream.read_block(0))
    network, forward = build_network(architecture, points, record["seed"])
    emulator = Emulator(lambda: network, forward, held_out.density, scaling, record)
    validation_rows = slice(training_rows, training_rows + _VALIDATION_BATCHES * stream.batch)
    trainer = Trainer(
        emulator, stream, scaling.build_examples(load_dataset(dataset, validation_rows)), start_time
    )
    trainer.run(Budget(record["epochs"], record["minutes"]), checkpoint, resume, progress)

    progress("Measuring the errors", 0, 0)
    given = rebuild_eos(held_out) if isinstance(scaling, MomentScaling) else held_out.pressure
    predicted, radius_scale = emulator.predict(given), float(data_range.radius_scale)
    record.update(
        parameters=network.count_params(),
        batch=stream.batch,
        steps=trainer.steps,
        epochs_run=round(trainer.steps / stream.steps_per_epoch, 2),
        mass_scale_msun=MASS_SCALE,
        radius_scale_km=radius_scale,
        held_out_errors={
            **compute_paper_scores(predicted, held_out, radius_scale),
            **compute_emulator_errors(predicted, held_out, held_out.stable),
        },
        seconds=round(trainer.seconds, 1),
        history=trainer.history,
    )
    if not np.isfinite(list(record["held_out_errors"].values())).all():
        raise EosTovError(DIVERGENCE_MESSAGE)
    return emulator
