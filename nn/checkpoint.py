"""The state of an unfinished training, as plain arrays and JSON in an HDF5 file."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from eos_tov.datasets.partial import check_same_settings
from eos_tov.errors import InputError
from eos_tov.io.atomic import PathLike
from eos_tov.io.hdf5 import write_hdf5
from eos_tov.io.metadata import build_format_metadata, open_hdf5

FORMAT_VERSION = 1


class TrainingState(NamedTuple):
    """What a checkpoint holds besides the variables."""

    seconds: float
    history: dict[str, list[float]]


def write_checkpoint(
    path: PathLike, settings: dict[str, Any], state: TrainingState, variables: list[Any]
) -> None:
    with write_hdf5(path, force=True) as file:
        file.attrs.update(build_format_metadata("checkpoint", FORMAT_VERSION))
        file["settings"], file["state"] = json.dumps(settings), json.dumps(state._asdict())
        for index, variable in enumerate(variables):
            file[f"variables/{index}"] = variable.numpy()


def check_same_training(stored: dict[str, Any], expected: dict[str, Any], path: Path) -> None:
    """Raise InputError if the stored training has other settings, or another dataset."""

    def flatten_settings(record: dict[str, Any]) -> dict[str, Any]:
        training = {key: record.get(key) for key in expected if key != "dataset"}
        return training | {f"dataset {key}": value for key, value in record["dataset"].items()}

    check_same_settings(flatten_settings(stored), flatten_settings(expected), path)


def read_settings(path: PathLike) -> dict[str, Any]:
    with open_hdf5(path, "checkpoint", FORMAT_VERSION) as file:
        return json.loads(file["settings"][()])


def restore_checkpoint(path: PathLike, variables: list[Any]) -> TrainingState:
    """Restore the variables, and return the rest of the state."""
    with open_hdf5(path, "checkpoint", FORMAT_VERSION) as file:
        try:
            for index, variable in enumerate(variables):
                variable.assign(file[f"variables/{index}"][()])
            return TrainingState(**json.loads(file["state"][()]))
        except (KeyError, TypeError, ValueError, OSError):
            raise InputError(f"{path} is damaged. Restart with `force=True`.") from None
