"""Every EoS table of a directory or an archive."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from eos_tov.eos.model import EquationOfState
from eos_tov.errors import InputError
from eos_tov.io.archive import ArchiveLimits, list_members
from eos_tov.progress import Progress
from eos_tov.tables.compose import MemoryFileGroup
from eos_tov.tables.load import load_eos_from_memory
from eos_tov.tables.rows import LIMITS

ARCHIVE_LIMITS = ArchiveLimits(files=100_000, bytes=4_000_000_000, each=LIMITS)
_HIDDEN = re.compile(r"(^|/)(\.[^./]|__MACOSX/)")
# members.csv is the listing that `export` writes.
_NOT_A_TABLE = re.compile(
    r"(?i)(readme|licen[cs]e|copying|citation|changelog|sources|md5sums?|sha\d+sums?)(\..*)?"
    r"|members\.csv|thumbs\.db|desktop\.ini|eos\.(mr|compo|micro|init|parameters|info|report|beta)"
    r"|.*\.(md|rst|pdf|png|jpe?g|svg|py|ipynb|sh|bib|tex|html|log|ya?ml|toml)"
)
_COMPOSE_FILE = re.compile(r"(?i)(.*\.(thermo|nb|t|yq)(\.ns)?|eos\.(table|quantities))(\.gz)?")


class TableCollection(NamedTuple):
    tables: list[EquationOfState]  # by name, which is each one's path within the collection
    ignored: list[str]  # the files that are not tables, by their names
    failures: list[str]  # a message for each table that could not be read


class _Candidate(NamedTuple):
    name: str
    files: dict[str, bytes]  # it, and the CompOSE files beside it


def _make_printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)[1:-1]


def _list_candidates(path: Path, ignored: list[str], failures: list[str]) -> Iterator[_Candidate]:
    compose_files: dict[str, dict[str, bytes]] = defaultdict(dict)  # by directory
    byte_count = 0
    for member in list_members(path, ARCHIVE_LIMITS):
        name = _make_printable(member.name)
        parts = PurePosixPath(name)
        if _HIDDEN.search(name):
            continue
        if _NOT_A_TABLE.fullmatch(parts.name):
            ignored.append(name)
            continue
        try:
            data = member.read()
        except InputError as error:
            failures.append(f"{name}: {error}")
            continue
        ARCHIVE_LIMITS.check(0, byte_count := byte_count + len(data))  # a member may be gzip
        if _COMPOSE_FILE.fullmatch(parts.name):
            compose_files[str(parts.parent)][name] = data
        else:
            yield _Candidate(name, {name: data})
    for files in compose_files.values():
        group = MemoryFileGroup(files)
        names = group.find_all("thermo") or group.find_all("table")
        if not names:
            failures.append(f"{next(iter(files))}: the eos.thermo that belongs to it is missing.")
        yield from (_Candidate(name, files) for name in names)


def load_collection(
    path: Path, *, skip_unreadable: bool, progress: Progress, **options: Any
) -> TableCollection:
    """`options` are those of `load_eos`. Without `skip_unreadable`, one failure ends it."""
    collection = TableCollection([], [], [])
    progress(f"Reading {path.name}", 0, 0)
    for name, files in _list_candidates(path, collection.ignored, collection.failures):
        try:
            is_compose = bool(_COMPOSE_FILE.fullmatch(PurePosixPath(name).name))
            collection.tables.append(
                load_eos_from_memory(name, files, is_compose=is_compose, **options)
            )
        except InputError as error:
            collection.failures.append(str(error))
        if collection.failures and not skip_unreadable:
            break
    if collection.failures and not skip_unreadable:
        raise InputError(
            f"{collection.failures[0]} Leaving a table out changes the prior: repair or remove it, "
            "or pass `skip_unreadable=True`."
        )
    collection.tables.sort(key=lambda table: table.name)
    return collection
