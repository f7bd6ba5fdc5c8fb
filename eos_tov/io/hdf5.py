"""Writes HDF5 files safely on a disk that may fill up."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from eos_tov.io.atomic import PathLike, write_atomically


class DeferredErrorFile(io.FileIO):
    """Hides failed writes from the HDF5 library, which segfaults on closing after one."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        remaining = whole = memoryview(data).cast("B")
        try:
            while remaining and not self.error:
                remaining = remaining[super().write(remaining) :]
        except OSError as error:
            self.error = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0


@contextmanager
def create_hdf5(path: Path) -> Iterator[Any]:
    """A new HDF5 file. A failed write raises its OSError once the file is closed."""
    with DeferredErrorFile(path, "w+") as raw:
        try:
            with h5py.File(raw, "w") as file:
                yield file
        finally:
            if raw.error:
                raise raw.error


@contextmanager
def write_hdf5(path: PathLike, *, force: bool) -> Iterator[Any]:
    """An HDF5 file that becomes `path` if the block succeeds."""
    with write_atomically(path, force=force) as scratch, create_hdf5(scratch) as file:
        yield file
