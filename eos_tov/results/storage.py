"""The result file."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from eos_tov.errors import InputError
from eos_tov.io.atomic import PathLike
from eos_tov.io.hdf5 import write_hdf5
from eos_tov.io.metadata import build_format_metadata, open_hdf5
from eos_tov.methods.base import FitSettings
from eos_tov.observations.stored import read_observations, write_observations
from eos_tov.results.data import ResultData
from eos_tov.results.ensemble import Ensemble
from eos_tov.results.leave_one_out import LeaveOneOut
from eos_tov.results.upgrade import StoredFields, upgrade_fields
from eos_tov.sampling.samples import SamplerDiagnostics

FORMAT_VERSION = 4
_FIRST_FORMAT_WITH_SEGMENTS = 3


def _write_field(group: Any, name: str, value: np.ndarray | dict[str, np.ndarray]) -> None:
    """A mapping is a group of numbered arrays, since users' names need not be valid in HDF5."""
    if not isinstance(value, dict):
        group[name] = value
        return
    mapping = group.create_group(name)
    mapping["names"] = json.dumps(list(value))
    for index, column in enumerate(value.values()):
        mapping[str(index)] = column


def _read_field(item: Any) -> np.ndarray | dict[str, np.ndarray]:
    if isinstance(item, h5py.Dataset):
        return item[:]
    return {name: item[str(index)][:] for index, name in enumerate(json.loads(item["names"][()]))}


def _write_record(group: Any, record: Ensemble | LeaveOneOut) -> None:
    for field in fields(record):
        _write_field(group, field.name, getattr(record, field.name))


def _read_record(group: Any) -> dict[str, Any]:
    return {name: _read_field(item) for name, item in group.items()}


def write_result(result: ResultData, path: PathLike, *, force: bool) -> None:
    with write_hdf5(path, force=force) as file:
        file.attrs.update(
            build_format_metadata("result", FORMAT_VERSION),
            seed=result.settings.seed,
            settings=json.dumps(asdict(result.settings)),
            emulator=json.dumps(result.emulator),
            sampling=json.dumps(result.diagnostics._asdict() if result.diagnostics else {}),
            eos_rounding=result.eos_rounding,
            has_source_draws=result.has_source_draws,
        )
        write_observations(file, result.observations)
        file["density"], file["mass"] = result.density, result.mass
        _write_record(file.create_group("members"), result.all_members)
        if result.leave_one_out is not None:
            _write_record(file.create_group("leave_one_out"), result.leave_one_out)


def _read_open_file(file: Any) -> ResultData:
    observations, left_out = read_observations(file), file.get("leave_one_out")
    stored = StoredFields(
        settings=json.loads(file.attrs["settings"]),
        sampling=json.loads(file.attrs.get("sampling", "{}")),
        members=_read_record(file["members"]),
        density=file["density"][:],
    )
    if file.attrs["format_version"] < _FIRST_FORMAT_WITH_SEGMENTS:
        stored = upgrade_fields(stored, has_only_error_bars=observations.is_plain)
    return ResultData(
        settings=FitSettings(**stored.settings),
        observations=observations,
        emulator=json.loads(file.attrs["emulator"]),
        density=stored.density,
        mass=file["mass"][:],
        all_members=Ensemble(**stored.members),
        diagnostics=SamplerDiagnostics(**stored.sampling) if stored.sampling else None,
        eos_rounding=float(file.attrs.get("eos_rounding", 0)),
        has_source_draws=bool(file.attrs.get("has_source_draws", False)),
        leave_one_out=None if left_out is None else LeaveOneOut(**_read_record(left_out)),
    )


def read_result(path: PathLike) -> ResultData:
    path = Path(path, "result.h5") if Path(path).is_dir() else path
    with open_hdf5(path, "result", FORMAT_VERSION) as file:
        try:
            return _read_open_file(file)
        except (KeyError, TypeError, ValueError, OSError) as error:
            raise InputError(f"{path} is damaged: {error!r:.200}") from error
