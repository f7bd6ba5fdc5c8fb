"""Writes a dataset's rows directly to their final position in the HDF5 file.

The HDF5 library only allocates: all columns grow together, by one HDF5 chunk (a stripe of rows) at
a time. Its addresses depend on that sequence alone, so after a kill, repeating the sequence finds
the rows again, whatever state the library's own metadata were left in. The signature is written
last, so that no reader opens an unfinished file.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from eos_tov.datasets.chunks import Chunk, DrawCounts
from eos_tov.datasets.file import write_metadata
from eos_tov.datasets.settings import DatasetSettings
from eos_tov.io.hdf5 import DeferredErrorFile

_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_STARS_PER_STRIPE = 1 << 19


class _MetadataFile(DeferredErrorFile):
    """The library's view of the file. It can neither sign the file nor cut rows off its end."""

    size = 0  # as far as the library knows, to which the file starts empty

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            return super().seek(self.size + offset)
        return super().seek(offset, whence)

    def write(self, data: Any) -> int:
        if self.tell() == 0:
            data = bytes(len(_SIGNATURE)) + bytes(data)[len(_SIGNATURE) :]
        self.size = max(self.size, self.tell() + memoryview(data).nbytes)
        return super().write(data)

    def truncate(self, size: int | None = None) -> int:
        self.size = size or 0
        return self.size


class DatasetWriter:
    """`sample` gives the columns' names, types and widths. Rows already in `path` are kept."""

    def __init__(self, path: Path, settings: DatasetSettings, sample: Chunk) -> None:
        stripe_count = -(-settings.count * settings.grid_points // _STARS_PER_STRIPE)
        self._stripe_rows, self._row_bytes = -(-settings.count // stripe_count), sample.row_bytes
        self._settings, self._addresses = settings, list[dict[str, int]]()
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        path.touch()
        with ExitStack() as stack:
            self._rows = stack.enter_context(path.open("rb+", buffering=0))
            self._metadata = stack.enter_context(_MetadataFile(path, "r+"))
            self._file = stack.enter_context(h5py.File(self._metadata, "w"))
            self._columns = {
                name: self._file.create_dataset(
                    name,
                    (0, *rows.shape[1:]),
                    rows.dtype,
                    maxshape=(None, *rows.shape[1:]),
                    chunks=(self._stripe_rows, *rows.shape[1:]),
                    dcpl=creation.copy(),
                    fill_time="never",
                )
                for name, rows in sample.columns.items()
            }
            self.close = stack.pop_all().close

    def _resize(self, row_count: int) -> None:
        for column in self._columns.values():
            column.resize(row_count, axis=0)

    def _add_stripe(self) -> None:
        """One row allocates it. Shrinking a column later would overwrite its last chunk."""
        row = len(self._addresses) * self._stripe_rows
        self._resize(row + 1)
        self._addresses.append(
            {
                name: x.id.get_chunk_info_by_coord((row, *[0] * (x.ndim - 1))).byte_offset
                for name, x in self._columns.items()
            }
        )

    def _seek_extents(self, name: str, row: int, array: np.ndarray) -> Iterator[memoryview]:
        """Split the rows of `array` at the stripes, and seek to each part before yielding it."""
        width, data = self._row_bytes[name], array.reshape(-1).view(np.uint8).data
        while data:
            stripe, offset = divmod(row, self._stripe_rows)
            while stripe >= len(self._addresses):
                self._add_stripe()
            self._rows.seek(self._addresses[stripe][name] + offset * width)
            size = (self._stripe_rows - offset) * width
            yield data[:size]
            row, data = row + self._stripe_rows - offset, data[size:]

    def write_rows(self, row: int, columns: dict[str, np.ndarray]) -> None:
        for name, array in columns.items():
            for extent in self._seek_extents(name, row, array):
                while extent:
                    extent = extent[self._rows.write(extent) :]

    def read_rows(self, row: int, row_count: int) -> dict[str, np.ndarray]:
        """What was never written reads as zero."""
        columns = {
            k: np.zeros((row_count, *x.shape[1:]), x.dtype) for k, x in self._columns.items()
        }
        for name, array in columns.items():
            for extent in self._seek_extents(name, row, array):
                self._rows.readinto(extent)
        return columns

    def sync(self) -> None:
        os.fsync(self._rows.fileno())

    def finish(self, total: DrawCounts) -> None:
        self._resize(total.kept)
        write_metadata(self._file, self._settings, total)
        self._file.close()
        if self._metadata.error:
            raise self._metadata.error
        self._rows.truncate(self._metadata.size)
        self.sync()
        self._rows.seek(0)
        self._rows.write(_SIGNATURE)
