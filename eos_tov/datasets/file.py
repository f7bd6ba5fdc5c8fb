"""The dataset file."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

import h5py
import numpy as np

from eos_tov.datasets.chunks import DrawCounts
from eos_tov.datasets.settings import DatasetSettings
from eos_tov.eos.crust import CRUSTS
from eos_tov.io.atomic import PathLike
from eos_tov.io.metadata import build_format_metadata, open_hdf5
from eos_tov.solver.status import Status

FORMAT_VERSION = 1


class Dataset(NamedTuple):
    """Rows are kept EoSs, and columns are the points of `density`."""

    density: np.ndarray
    pressure: np.ndarray
    energy_density: np.ndarray
    mass: np.ndarray
    radius: np.ndarray
    tidal_deformability: np.ndarray
    status: np.ndarray
    stable: np.ndarray
    causal: np.ndarray
    max_mass_is_lower_bound: np.ndarray
    draw: np.ndarray
    parameters: dict[str, np.ndarray]
    settings: dict[str, Any]

    def __repr__(self) -> str:
        eos_count, star_count = self.mass.shape
        return (
            f"<Dataset of {eos_count:,} EoSs x {star_count} stars, prior {self.settings['prior']}>"
        )


class DatasetHeader(NamedTuple):
    settings: dict[str, Any]  # the stored JSON of its DatasetSettings
    counts: DrawCounts


def write_metadata(file: h5py.File, settings: DatasetSettings, total: DrawCounts) -> None:
    """Complete a file that has its columns."""
    file["density"] = settings.density
    file["status"].attrs["codes"] = json.dumps({code.name: code.value for code in Status})
    if "parameters/crust" in file:
        file["parameters/crust"].attrs["names"] = json.dumps(list(CRUSTS))
    file.attrs.update(build_format_metadata("dataset", FORMAT_VERSION), **total._asdict())
    file.attrs.update(seed=settings.seed, settings=json.dumps(asdict(settings)))


def read_header(path: PathLike) -> DatasetHeader:
    with open_hdf5(path, "dataset", FORMAT_VERSION) as file:
        counts = DrawCounts(*(int(file.attrs[name]) for name in DrawCounts._fields))
        return DatasetHeader(json.loads(file.attrs["settings"]), counts)


def load_dataset(path: PathLike, rows: slice = slice(None)) -> Dataset:
    """Read a dataset, or a range of its rows."""
    with open_hdf5(path, "dataset", FORMAT_VERSION) as file:
        return Dataset(
            density=file["density"][:],
            parameters={name: values[rows] for name, values in file["parameters"].items()},
            settings=json.loads(file.attrs["settings"]),
            **{name: file[name][rows] for name in Dataset._fields[1:-2]},
        )
