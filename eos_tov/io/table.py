"""Opens a file of numbers, in any format, as labelled columns."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.io import arrays
from eos_tov.io.block import find_block
from eos_tov.io.cells import check_thousands_separators, parse_numbers
from eos_tov.io.columns import Column, Vocabulary, remove_control_characters
from eos_tov.io.content import Limits, decode_text, read_content, read_sheets, report_corruption
from eos_tov.io.header import find_header

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    get_cells: Callable[[int], Any]  # a list of strings, or an array
    line_numbers: np.ndarray | None = None  # None for arrays
    other_lines: Mapping[int, str] = field(default_factory=dict)  # titles and comments
    siblings: tuple[tuple[str, Any], ...] = ()  # arrays beside the table, of its length
    part: str = ""  # its name, in a file that holds several tables
    numbers: dict[int, np.ndarray] = field(default_factory=dict)  # a cache, by column

    def read_numbers(self, index: int) -> np.ndarray:
        """With NaN for a missing value."""
        if self.line_numbers is None:
            if index not in self.numbers:
                with report_corruption():
                    self.numbers[index] = convert_to_numbers(self.get_cells(index))
            return self.numbers[index]
        cells, location = self.get_cells(index), f"column {index + 1}"
        check_thousands_separators(cells, location)
        if index not in self.numbers:
            self.numbers[index] = parse_numbers(cells, self.line_numbers, location)
        return self.numbers[index]

    def is_numeric(self, index: int) -> bool:
        try:
            return bool(np.isfinite(self.read_numbers(index)).any())
        except InputError:
            return False

    def read_labels(self, index: int) -> np.ndarray:
        with report_corruption():
            labels = map(arrays.convert_to_text, self.get_cells(index)[:])
            return np.array(list(map(remove_control_characters, labels)))


def convert_to_numbers(array: Any) -> np.ndarray:
    with report_corruption():
        values = np.array(array[:], dtype=float)
    require(values.ndim == 1, "its columns must be 1-D arrays of numbers.")
    return values


def parse_table(text: str, words: Vocabulary, limits: Limits, part: str = "") -> Table:
    block = find_block(text, limits)
    columns = find_header(block, words)
    return Table(
        columns,
        block.columns.__getitem__,
        block.line_numbers,
        block.other_lines,
        (),
        part,
        block.numbers,
    )


def _is_prior(path: str) -> bool:
    """Whether a table holds prior samples. The label of an analysis is free text."""
    groups = path.lower().split("/")
    is_labelled = "posterior_samples" in groups
    return not is_labelled and any(re.search("priors?(_samples)?$", group) for group in groups)


def select_part(names: Iterable[str], requested: str | None, option: str) -> str:
    """The requested table; by default the only posterior, or that for low spins."""

    def prefer(word: str, paths: list[str]) -> list[str]:
        return [path for path in paths if word in re.sub("[_ -]", "", path.lower())] or paths

    names = list(names)
    offered = prefer("posterior", [name for name in names if not _is_prior(name)])
    if requested is None:
        chosen = prefer("lowspin", offered)
    else:
        key = f"/{requested.strip('/')}/"
        chosen = [x for x in names if f"/{x}/" == key] or [x for x in offered if key in f"/{x}/"]
    require(offered or chosen, "it holds no table of plain numbers.")
    listed = remove_control_characters(", ".join(offered[:12]))
    require(len(chosen) == 1, f"select one of its tables with {option}: {listed}.")
    return chosen[0]


@contextmanager
def open_table(
    path: Path | bytes, words: Vocabulary, limits: Limits, select: Callable[[Iterable[str]], str]
) -> Iterator[Table]:
    """`select` chooses by name, if the file holds several tables."""

    def get_part(parts: Mapping[str, Any]) -> tuple[Any, str]:
        require(parts, "it holds no table of plain numbers.")
        name = select(parts) if len(parts) > 1 else ""
        return parts[name] if len(parts) > 1 else next(iter(parts.values())), name

    def build_table(found: arrays.Arrays) -> Table:
        source, name = get_part(arrays.find_tables(found))
        limits.check_rows(source.row_count)
        require(
            any(source.headings) or source.row_count > len(source.headings),
            "its array has more columns than rows. Transpose it.",
        )
        columns = list(map(words.classify, source.headings))
        return Table(columns, source.get_column, siblings=source.siblings, part=name)

    hdf5 = None
    try:
        with report_corruption():
            kind, data = read_content(path, limits)
            if kind == "hdf5":
                import h5py

                hdf5 = h5py.File(io.BytesIO(path) if isinstance(path, bytes) else path, "r")
                table = build_table(arrays.list_hdf5_arrays(hdf5))
            elif kind == "npy":
                table = build_table({"array": np.load(io.BytesIO(data), allow_pickle=False)})
            elif kind == "npz":
                table = build_table(arrays.list_npz_arrays(data))
            elif kind == "workbook":
                text, name = get_part(read_sheets(data))
                table = parse_table(text, words, limits, name)
            elif _JSON_START.match(text := decode_text(data)):
                table = build_table(arrays.list_json_arrays(json.loads(text)))
            else:
                table = parse_table(text, words, limits)
        yield table
    finally:
        if hdf5 is not None:
            hdf5.close()
