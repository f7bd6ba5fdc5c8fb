"""An unfinished dataset: a directory that stays consistent after a kill or a full disk.

It holds the HDF5 file, and a journal with the draw counts and the checksum of each chunk in that
file. On resuming, a chunk counts only if its rows match the checksum, so no write needs a sync.
"""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from eos_tov.compiled import get_code_version
from eos_tov.datasets.chunks import Chunk, DrawCounts, compute_checksum
from eos_tov.datasets.settings import DatasetSettings
from eos_tov.datasets.writer import DatasetWriter
from eos_tov.errors import require
from eos_tov.io.atomic import publish_file, write_atomically

# A journal entry is the end of a chunk's range of draws, its checksum, and its DrawCounts.
_ENTRY_FIELDS = 2 + len(DrawCounts._fields)


def check_same_settings(stored: dict[str, Any], expected: dict[str, Any], path: Path) -> None:
    changed = [f"{k} {stored.get(k)} (now {v})" for k, v in expected.items() if stored.get(k) != v]
    require(
        not changed,
        f"cannot resume: {path} was made with {', '.join(changed)}. Repeat its settings, or "
        "restart with `force=True` in place of `resume=True`.",
    )


@dataclass
class _State:
    """The contents of state.json."""

    settings: dict[str, Any]
    replaces: int | None  # the modification time of the output file at the start, in ns


class PartialDataset:
    def __init__(self, out: Path, settings: DatasetSettings) -> None:
        self.out, self.settings = out, settings
        self.directory = out.with_name(f"{out.name}.partial")
        self._state_path = self.directory / "state.json"
        self._hdf5_path = self.directory / "unfinished"
        self._journal_path = self.directory / "journal"
        self.draw_count, self.total = 0, DrawCounts(0, 0, 0, 0)  # of the chunks written
        versioned_settings = {**asdict(settings), "eos-tov": get_code_version()}
        self._state = _State(versioned_settings, self._get_output_mtime())

    def _get_output_mtime(self) -> int | None:
        return self.out.stat().st_mtime_ns if self.out.exists() else None

    def may_replace(self) -> bool:
        """Whether `out` is unchanged since this run was started to replace it."""
        return self._state.replaces == self._get_output_mtime()

    def has_started(self) -> bool:
        return self._state_path.is_file()

    def restart(self) -> None:
        """Discard any earlier progress."""
        self.remove()
        self._save_state()

    def resume(self) -> bool:
        """Load an earlier run's state. Return False if there is none to resume."""
        if not self.has_started():
            return False
        stored_state = json.loads(self._state_path.read_text())
        check_same_settings(stored_state["settings"], self._state.settings, self.directory)
        if not self._hdf5_path.exists():
            return False
        self._state = _State(**stored_state)
        return True

    def remove(self) -> None:
        """The state is deleted first, so files left by a kill are never mistaken for progress."""
        self._state_path.unlink(missing_ok=True)
        for file in (self._journal_path, self._hdf5_path):
            file.unlink(missing_ok=True)
        for temporary_path in self.directory.glob(".eos-tov-*"):
            shutil.rmtree(temporary_path)
        if self.directory.is_dir() and not any(self.directory.iterdir()):
            self.directory.rmdir()

    def measure_disk_usage(self) -> int:
        """The HDF5 file is sparse until it is filled, so count blocks where they are known."""
        files = [file.stat() for file in self.directory.glob("*")]
        return sum(512 * getattr(file, "st_blocks", file.st_size // 512) for file in files)

    def open_writer(self, sample: Chunk) -> DatasetWriter:
        return DatasetWriter(self._hdf5_path, self.settings, sample)

    def recover_chunks(self, writer: DatasetWriter) -> None:
        """Keep the journal up to the first chunk whose rows are damaged."""
        with self._journal_path.open("ab+") as journal:
            journal.seek(0)
            data, valid_size = journal.read(), 0
            words = np.frombuffer(data, np.int64, len(data) // (8 * _ENTRY_FIELDS) * _ENTRY_FIELDS)
            for stop, checksum, *fields in words.reshape(-1, _ENTRY_FIELDS).tolist():
                counts = DrawCounts(*fields)
                draw_count = counts.kept + counts.below_mass_cut + counts.solver_failed
                if min(fields) < 0 or not 0 < draw_count == stop - self.draw_count:
                    break
                if compute_checksum(writer.read_rows(self.total.kept, counts.kept)) != checksum:
                    break
                self._count_chunk(stop, counts)
                valid_size += 8 * _ENTRY_FIELDS
            journal.truncate(valid_size)

    def append_chunk(self, writer: DatasetWriter, stop: int, chunk: Chunk) -> None:
        """`chunk` holds the draws from `draw_count` to `stop`."""
        writer.write_rows(self.total.kept, chunk.columns)
        with self._journal_path.open("ab") as journal:
            journal.write(np.array([stop, chunk.checksum, *chunk.counts], np.int64).data)
        self._count_chunk(stop, chunk.counts)

    def publish(self, *, force: bool) -> None:
        publish_file(self._hdf5_path, self.out, force=force)
        self.remove()

    def _count_chunk(self, stop: int, counts: DrawCounts) -> None:
        self.draw_count, self.total = stop, DrawCounts(*np.add(self.total, counts).tolist())

    def _save_state(self) -> None:
        with write_atomically(self._state_path, force=True) as temporary_path:
            temporary_path.write_text(json.dumps(asdict(self._state)))
