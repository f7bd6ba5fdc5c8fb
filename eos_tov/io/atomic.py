"""Atomic writes: a file, or a set of files, appears complete or not at all."""

import csv
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from eos_tov.errors import InputError, require

PathLike = str | os.PathLike[str]

_SCRATCH_PREFIX = ".eos-tov-"


class OutputError(OSError):
    """A write failed. It keeps the errno, and prints as a plain sentence."""

    def __str__(self) -> str:
        return str(self.strerror)


def check_output_path(path: PathLike, *, force: bool) -> Path:
    """Refuse, before any work is done, a file that could not or should not be written."""
    target = Path(path)
    require(not target.is_dir(), f"{target} is a directory. Name a file.")
    require(force or not target.exists(), f"{target} exists. Pass `force=True` to replace it.")
    require(target.is_file() or not target.exists(), f"{target} is not a regular file.")
    directory = next(parent for parent in target.absolute().parents if parent.exists())
    require(
        directory.is_dir() and os.access(directory, os.W_OK),
        f"cannot write {target}: {directory} is not a writable directory.",
    )
    return target


def check_replaceable(paths: Iterable[Path], own: Iterable[Path], *, force: bool) -> None:
    """Where eos-tov chooses the file names, `force` covers only the files that it wrote: `own`."""
    written = set(own)
    for path in paths:
        require(
            path in written or not path.is_file(),
            f"{path} exists, and is not part of an earlier eos-tov output, so `force=True` does "
            "not replace it. Move it, or choose another `out`.",
        )
        check_output_path(path, force=force)


def _sync_file(path: Path) -> None:
    with path.open("rb+") as handle:
        os.fsync(handle.fileno())


def publish_file(finished: Path, path: PathLike, *, force: bool) -> None:
    """Give a finished file its name, once its bytes are on the disk."""
    _sync_file(finished)
    finished.replace(check_output_path(path, force=force))


def _replace_files(staged: Mapping[Path, Path | None], scratch: Mapping[Path, Path]) -> None:
    """Renames each staged file to its target, or removes the target. A failure undoes it all."""
    backups = {}
    for index, target in enumerate(staged if len(staged) > 1 else ()):
        if os.path.lexists(target):
            backups[target] = scratch[target.parent] / f".backup-{index}"
            try:
                os.link(target, backups[target], follow_symlinks=False)
            except (OSError, NotImplementedError):  # the file system has no hard links
                shutil.copy2(target, backups[target], follow_symlinks=False)
    try:
        for target, source in staged.items():
            if source is None:
                target.unlink(missing_ok=True)
            else:
                source.replace(target)
    except BaseException:
        for target, source in staged.items() if len(staged) > 1 else ():
            if not os.path.lexists(source or target):  # this step was carried out
                target.unlink(missing_ok=True)
                if target in backups:
                    backups[target].replace(target)
        raise


@contextmanager
def write_file_set(
    paths: Sequence[Path], *, force: bool, obsolete: Iterable[Path] = ()
) -> Iterator[dict[Path, Path]]:
    """A scratch path for each of `paths`. If the block succeeds they replace those, together.

    The `obsolete` files are removed in the same transaction.
    """
    removed = dict.fromkeys(path for path in obsolete if path.is_file())
    for path in paths:
        check_output_path(path, force=force)
    targets = {path.name: path for path in (*removed, *paths)}
    directories = {path.parent for path in (*removed, *paths)}
    created = {x for path in directories for x in (path, *path.parents) if not x.exists()}
    scratch: dict[Path, Path] = {}
    try:
        for directory in directories:
            directory.mkdir(parents=True, exist_ok=True)
            scratch[directory] = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=directory))
        staged = {path: scratch[path.parent] / path.name for path in paths}
        yield staged
        for path in paths:
            _sync_file(staged[path])
            check_output_path(path, force=force)
        _replace_files({**removed, **staged}, scratch)
    except OSError as error:
        if not (paths and error.errno):
            raise
        # The message names the user's file, not a scratch file.
        name = Path(str(error.filename)).name
        failed = targets.get(name, paths[0])
        message = f"cannot write {failed}: {os.strerror(error.errno)}. Earlier files are unchanged."
        raise OutputError(error.errno, message, str(failed)) from error
    finally:
        for directory in scratch.values():
            shutil.rmtree(directory, ignore_errors=True)
        for directory in sorted(created, reverse=True):
            with suppress(OSError):  # it is not empty after a success
                directory.rmdir()


@contextmanager
def write_atomically(path: PathLike, *, force: bool) -> Iterator[Path]:
    """A scratch path to write to, which becomes `path` if the block succeeds."""
    with write_file_set([Path(path)], force=force) as staged:
        yield staged[Path(path)]


@contextmanager
def lock_output(out: Path) -> Iterator[None]:
    """Exclude a second run, which would mix its work with this one's."""
    from filelock import FileLock, Timeout

    out.parent.mkdir(parents=True, exist_ok=True)
    path = out.with_name(f".{out.name}.lock")
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another run is writing {out}. Stop it, or choose another `out`. If none is running, "
            f"the lock is stale, as after a kill on a file system without flock: delete {path}."
        ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows deletes no open file
            path.unlink()
        lock.release()


def _escape_cell(cell: object) -> object:
    """Keep a spreadsheet from taking a name for a formula, and our readers for a comment."""
    marks = (*"=+-@#%!\t\r", "//")
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(marks) else cell


def write_csv(path: PathLike, columns: Mapping[str, Iterable[Any]], *, force: bool) -> None:
    with (
        write_atomically(path, force=force) as scratch,
        scratch.open("w", newline="", encoding="utf-8") as file,
    ):
        rows = (map(_escape_cell, row) for row in zip(*columns.values(), strict=True))
        csv.writer(file, lineterminator="\n").writerows([columns, *rows])
