"""Reads the bytes of a file within a size limit, and identifies its format from them."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO, NamedTuple

from eos_tov.errors import InputError, require

_SIGNATURES = {b"\x89HDF": "hdf5", b"\x93NUMPY": "npy", b"\xd0\xcf\x11\xe0": "workbook"}
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
# What the libraries raise on corrupt input. NumPy tokenizes the header of an array.
_DECODING_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, TokenError, SyntaxError, csv.Error),
    *(OSError, ValueError, TypeError, MemoryError, RuntimeError, KeyError),
)


class ArchiveError(InputError):
    """The file is a zip archive of other files."""


class Limits(NamedTuple):
    bytes: int  # after decompression
    rows: int

    def check_bytes(self, size: int) -> None:
        require(size <= self.bytes, f"it is over the limit of {self.bytes:,} bytes, uncompressed.")

    def check_rows(self, count: int) -> None:
        require(count <= self.rows, f"it is over the limit of {self.rows:,} rows.")


@contextmanager
def prefix_errors(location: object) -> Iterator[None]:
    """Names the file or row in every InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None


@contextmanager
def report_corruption() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except PermissionError:
        raise InputError("permission to read it is denied.") from None
    except _DECODING_ERRORS as error:
        raise InputError(f"it is damaged, or does not hold plain numbers: {error}.") from None


def read_bytes(file: IO[bytes], size: int, limits: Limits) -> bytes:
    """The `size` bytes of a file, decompressed if they are gzip."""
    limits.check_bytes(size)
    data = file.read(size)
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.bytes + 1)
        limits.check_bytes(len(data))
    return data


def _read_open_file(file: IO[bytes], size: int, limits: Limits) -> tuple[str, bytes]:
    head = file.read(8)
    kind = next((x for magic, x in _SIGNATURES.items() if head.startswith(magic)), "text")
    if head.startswith(b"PK\x03\x04"):
        members = zipfile.ZipFile(file).infolist()
        names = {member.filename for member in members}
        kind = "workbook" if names & _WORKBOOK_MEMBERS else "npz"
        if kind == "npz" and not all(name.endswith(".npy") for name in names):
            raise ArchiveError("it is a zip archive. Extract the table from it.")
        limits.check_bytes(sum(member.file_size for member in members))
    file.seek(0)
    return kind, b"" if kind == "hdf5" else read_bytes(file, size, limits)


def read_content(path: Path | bytes, limits: Limits) -> tuple[str, bytes]:
    """The format (hdf5, npy, npz, workbook or text) and the bytes. HDF5 stays where it is."""
    if isinstance(path, bytes):
        return _read_open_file(io.BytesIO(path), len(path), limits)
    if not path.is_file():
        raise InputError("it is a directory." if path.is_dir() else "no such file.")
    with path.open("rb") as file:
        return _read_open_file(file, path.stat().st_size, limits)


def decode_text(data: bytes) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    require(text[:200].count("\0") < 4, "it is not text. Save it as CSV, in UTF-8.")
    return text


def read_sheets(data: bytes) -> dict[str, str]:
    """Each sheet of a workbook that has cells, as tab-separated text."""
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            text, rows = io.StringIO(), sheet.to_python(False)
            cells = ([" ".join(str(x).removesuffix(".0").split()) for x in row] for row in rows)
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(cells)
            sheets[name] = text.getvalue()
    except CalamineError as error:
        raise InputError(f"the workbook is damaged or encrypted: {error}.") from None
    return {name: text for name, text in sheets.items() if text.strip()}
