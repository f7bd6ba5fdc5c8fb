"""The fits of an unfinished closure test: a line of settings, and then a line for each."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from eos_tov.errors import InputError, require
from eos_tov.io.atomic import lock_output


class Journal:
    def __init__(self, file: TextIO, records: list[dict[str, Any]]) -> None:
        self._file, self.records = file, {record["number"]: record for record in records}

    def add(self, records: list[dict[str, Any]]) -> None:
        self._file.writelines(json.dumps(record) + "\n" for record in records)
        self._file.flush()
        os.fsync(self._file.fileno())
        self.records |= {record["number"]: record for record in records}


def _read_complete_lines(path: Path, settings: dict[str, Any]) -> list[dict[str, Any]]:
    """Also cuts off a last line that a kill left unfinished."""
    parts = path.read_bytes().rpartition(b"\n")
    try:
        stored, *records = map(json.loads, parts[0].splitlines())
        differing = [f"{k} was {stored.get(k)}" for k in settings if stored.get(k) != settings[k]]
    except (ValueError, AttributeError):
        raise InputError(f"{path} is damaged. Start again with `force=True`.") from None
    require(
        not differing,
        f"{path} was started with other settings: {', '.join(differing)}. Use those, or start "
        "again with `force=True`.",
    )
    os.truncate(path, len(parts[0] + parts[1]))
    return records


@contextmanager
def open_journal(
    out: Path, settings: dict[str, Any], *, resume: bool, force: bool
) -> Iterator[Journal]:
    """It lies beside `out`, and is removed once the block succeeds."""
    path, settings = Path(f"{out}.partial"), json.loads(json.dumps(settings))
    with lock_output(out):
        require(
            resume or force or not path.exists(),
            f"{path} holds an unfinished test. Continue it with `resume=True`, or start again with "
            "`force=True`.",
        )
        records = _read_complete_lines(path, settings) if resume and path.exists() else []
        if not records:
            path.write_text(json.dumps(settings) + "\n", encoding="utf-8")
        with path.open("a", encoding="utf-8") as file:
            journal = Journal(file, records)
            try:
                yield journal
            except BaseException as error:
                if journal.records:
                    error.add_note(
                        f"{len(journal.records)} fits are kept. Continue with `resume=True`."
                    )
                else:
                    file.close()
                    path.unlink()
                raise
        path.unlink()
