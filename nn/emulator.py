"""Opening an emulator. The network is rebuilt from its name, so a file runs no code."""

import json
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.io.atomic import PathLike
from eos_tov.io.metadata import check_format_metadata
from eos_tov.nn import star_mlp
from eos_tov.nn.moment_scaling import MomentScaling
from eos_tov.nn.prediction import FORMAT_VERSION, RECORD_NAME, Emulator

DEFAULT_EMULATOR = Path(__file__).parent / "weights" / "default.keras"
PAPER_EMULATOR = DEFAULT_EMULATOR.with_name("wavenet.keras")
_MAX_UNPACKED_BYTES = 500_000_000


def _read_record(path: PathLike) -> dict[str, Any]:
    require(Path(path).is_file(), f"{path}: no such file.")
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            require(unpacked <= _MAX_UNPACKED_BYTES, "it unpacks to more than 500 MB")
            record = json.loads(archive.read(RECORD_NAME))
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"{path} is not an emulator written by `eos-tov train`: {error}") from None
    check_format_metadata(record, path, "emulator", FORMAT_VERSION)
    return record


def _build_star_network(weights: list[np.ndarray]) -> Any:
    from eos_tov.nn.architectures import build_network

    network = build_network(star_mlp.ARCHITECTURE, 0)[0]
    network.set_weights(weights)
    return network


def _build_emulator(path: PathLike, record: dict[str, Any]) -> Emulator:
    density, name = np.array(record.pop("density")), record["architecture"]
    arrays = {key: np.array(x, np.float32) for key, x in record.pop("scaling").items()}
    if name == star_mlp.ARCHITECTURE:  # which runs without Keras
        weights = star_mlp.read_weights(path)
        functions = partial(_build_star_network, weights), partial(star_mlp.apply_mlp, weights)
        return Emulator(*functions, density, MomentScaling(**arrays), record)
    from eos_tov.nn.architectures import ARCHITECTURES, build_format_1_network, build_network

    scaling = ARCHITECTURES[name].scaling(**arrays)
    is_first = record["format_version"] == 1
    network, forward = (build_format_1_network if is_first else partial(build_network, name))(
        len(density)
    )
    network.load_weights(path)
    return Emulator(lambda: network, forward, density, scaling, record)


def read_emulator(path: PathLike | None = None) -> Emulator:
    """None is the default emulator, and "wavenet" the shipped one of the paper's method."""
    path = DEFAULT_EMULATOR if path is None else PAPER_EMULATOR if path == "wavenet" else str(path)
    record = _read_record(path)
    try:
        return _build_emulator(path, record)
    except (KeyError, TypeError, ValueError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error!r:.200}). Train it again.") from None
