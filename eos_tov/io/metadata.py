"""The format metadata that every stored file carries."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from eos_tov.errors import InputError, require
from eos_tov.io.atomic import PathLike

UNITS = "mass: Msun; radius: km; baryon density: fm^-3; pressure, energy density: MeV/fm^3"


def build_format_metadata(kind: str, format_version: int) -> dict[str, Any]:
    return {
        "format": f"eos-tov {kind}",
        "format_version": format_version,
        "package_version": version("eos-tov"),
        "units": UNITS,
    }


def check_format_metadata(found: Mapping[str, Any], path: PathLike, kind: str, newest: int) -> None:
    require(str(found.get("format")) == f"eos-tov {kind}", f"{path} is not an eos-tov {kind}.")
    require(
        found["format_version"] <= newest,
        f"{path} is in format {found['format_version']}, from eos-tov {found['package_version']}. "
        "Upgrade eos-tov to open it.",
    )


@contextmanager
def open_hdf5(path: PathLike, kind: str, newest: int) -> Iterator[Any]:
    import h5py

    require(
        Path(path).is_file() or not Path(f"{path}.partial").exists(),
        f"{path} is unfinished. Complete it with `build-dataset --resume` and the same settings.",
    )
    require(Path(path).is_file(), f"{path}: no such file.")
    try:
        file = h5py.File(path, "r")
    except OSError as error:
        raise InputError(f"{path} is not an eos-tov {kind}, or is damaged: {error}") from error
    with file:
        check_format_metadata(file.attrs, path, kind, newest)
        yield file
