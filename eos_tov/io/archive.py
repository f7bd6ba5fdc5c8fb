"""The files of a directory, or of a zip or tar archive. Nothing is extracted to the disk."""

import lzma
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from eos_tov.errors import InputError, require
from eos_tov.io.content import Limits, read_bytes, report_corruption

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


class Member(NamedTuple):
    name: str  # its path within the directory or archive
    read: Callable[[], bytes]  # decompressed; call it before advancing to the next member


class ArchiveLimits(NamedTuple):
    files: int
    bytes: int  # of all files together
    each: Limits

    def check(self, file_count: int, byte_count: int) -> None:
        require(file_count <= self.files, f"it is over the limit of {self.files:,} files.")
        require(byte_count <= self.bytes, f"it is over the limit of {self.bytes:,} bytes in all.")


def is_archive(path: Path) -> bool:
    """A directory counts as one."""
    return path.is_dir() or (
        path.is_file() and path.name.lower().endswith((".zip", *_TAR_SUFFIXES))
    )


@contextmanager
def _report_damage() -> Iterator[None]:
    try:
        with report_corruption():
            yield
    except (tarfile.TarError, lzma.LZMAError) as error:
        raise InputError(
            f"it is damaged, or not an archive: {str(error).splitlines()[0]}"
        ) from None


def _read_member(open_file: Callable, size: int, limits: Limits) -> bytes:
    with _report_damage():
        file = open_file()
        require(file is not None, "it is not a regular file.")
        with file:
            return read_bytes(file, size, limits)


def _list_directory(path: Path, limits: ArchiveLimits) -> Iterator[Member]:
    def raise_error(error: OSError) -> None:
        raise error

    members, byte_count = [], 0
    for parent, directories, names in path.walk(on_error=raise_error):
        directories[:] = [name for name in directories if not name.startswith(".")]
        for file in map(parent.joinpath, names):
            is_regular = file.is_file()  # reading a pipe would block
            size = file.stat().st_size if is_regular else 0
            open_file = partial(file.open, "rb") if is_regular else lambda: None
            read = partial(_read_member, open_file, size, limits.each)
            members.append(Member(file.relative_to(path).as_posix(), read))
            limits.check(len(members), byte_count := byte_count + size)
    yield from sorted(members, key=lambda member: member.name)


def _list_zip(path: Path, limits: ArchiveLimits) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        files = [x for x in archive.infolist() if not x.is_dir()]
        limits.check(len(files), sum(x.file_size for x in files))
        for x in files:
            read = partial(_read_member, partial(archive.open, x), x.file_size, limits.each)
            yield Member(x.filename, read)


def _list_tar(path: Path, limits: ArchiveLimits) -> Iterator[Member]:
    """In one pass, since a compressed tar has no index."""
    with tarfile.open(path) as archive:
        byte_count = 0
        for count, x in enumerate(archive, 1):
            limits.check(count, byte_count := byte_count + x.size)
            if not x.isdir():
                open_file = partial(archive.extractfile, x) if x.isfile() else lambda: None
                read = partial(_read_member, open_file, x.size, limits.each)
                yield Member(x.name.removeprefix("./"), read)
        # tarfile takes a truncated or corrupt header for the end of the archive.
        archive.fileobj.seek(archive.offset)
        is_complete = archive.fileobj.read(tarfile.BLOCKSIZE) == bytes(tarfile.BLOCKSIZE)
        require(is_complete, "it is damaged: the marker at the end of a tar archive is missing.")


def list_members(path: Path, limits: ArchiveLimits) -> Iterator[Member]:
    """In any subdirectory."""
    is_tar = path.name.lower().endswith(_TAR_SUFFIXES)
    list_files = _list_directory if path.is_dir() else _list_tar if is_tar else _list_zip
    with _report_damage():
        yield from list_files(path, limits)
