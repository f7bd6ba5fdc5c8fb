"""Tables of CompOSE, as Typel et al. (2022), EPJA 58, 221 define them."""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.io.content import decode_text, read_bytes, read_content, report_corruption
from eos_tov.io.table import Table, select_part
from eos_tov.tables.rows import LIMITS, Rows

_MAX_TEMPERATURE = 0.2  # MeV. The coldest slice of most general-purpose tables is at 0.1.
_COLD_HINT = "Give a cold table in beta equilibrium: a function of the density alone."
# The indices of eos.quantities that define an EoS, as `columns` names them.
_QUANTITIES = {1: "P[MeV/fm^3]", 7: "E/m-1", 24: "eps[MeV/fm^3]"}
# eos.thermo, eos.thermo.ns, and LORENE's NAME.thermo; and the grids that go with each.
FILE_NAME = re.compile(r"(?i)(.*[._])(thermo|nb|t|yq)((?:\.ns)?(?:\.txt|\.dat)?(?:\.gz)?)")


class FileGroup:
    """The files of a directory or a zip archive."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with report_corruption():
            if path.is_dir():
                self.names = sorted(member.name for member in path.iterdir())
            else:
                with zipfile.ZipFile(path) as archive:
                    self.names = [x for x in archive.namelist() if "__MACOSX" not in x]

    def find(self, name: str) -> str | None:
        """Whatever the letter case, compressed or not."""
        expected = name.lower().removesuffix(".gz")
        return next((x for x in self.names if x.lower().removesuffix(".gz") == expected), None)

    def find_all(self, kind: str) -> list[str]:
        """In any subdirectory. Where eos.thermo.ns exists, eos.thermo is the warm table."""
        pattern = re.compile(rf"(?i).*[._]{kind}(\.ns)?(\.txt|\.dat)?(\.gz)?")
        return [x for x in self.names if pattern.fullmatch(x) and not self.find(f"{x}.ns")]

    def read_text(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            raise InputError(f"{name} is missing. Keep the files of a CompOSE table together.")
        with report_corruption():
            return decode_text(self._read_bytes(found))

    def _read_bytes(self, name: str) -> bytes:
        if self.path.is_dir():
            return read_content(self.path / name, LIMITS)[1]
        with zipfile.ZipFile(self.path) as archive, archive.open(name) as member:
            return read_bytes(member, archive.getinfo(name).file_size, LIMITS)

    def select_thermo(self, model: str | None) -> str:
        names = self.find_all("thermo")
        require(names, "it holds no eos.thermo, so it is not a CompOSE table.")
        return names[0] if len(names) == 1 else select_part(names, model, "`model`")


class MemoryFileGroup(FileGroup):
    """Files that have been read already, by name."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files, self.names = files, sorted(files)

    def _read_bytes(self, name: str) -> bytes:
        return self._files[name]


def rename_member(name: str, kind: str) -> str:
    """eos.nb.ns, for eos.thermo.ns and "nb"."""
    return FILE_NAME.sub(rf"\g<1>{kind}\g<3>", name)


def _strip_markup(text: str) -> str:
    return re.sub("#.*|[,;]", " ", text)


def _parse_numbers(text: str, name: str) -> np.ndarray:
    try:
        return np.array(_strip_markup(text).lower().replace("d", "e").split(), dtype=float)
    except ValueError as error:
        raise InputError(f"{name} must hold only numbers: {error}.") from None


def _read_grid(files: FileGroup, name: str) -> tuple[int, np.ndarray]:
    """The first index, and the values."""
    numbers = _parse_numbers(files.read_text(name), name)
    require(
        len(numbers) > 2 and numbers[1] - numbers[0] + 3 == len(numbers),
        f"{name} must hold a first index, a last index, and a value for each.",
    )
    return int(numbers[0]), numbers[2:]


def check_temperature(temperature: np.ndarray, notes: list[str]) -> None:
    count, highest = len(np.unique(temperature)), temperature.max()
    require(count == 1, f"it is a finite-temperature grid, of {count} temperatures. {_COLD_HINT}")
    require(
        highest <= _MAX_TEMPERATURE, f"it is at a finite temperature, {highest:g} MeV. {_COLD_HINT}"
    )
    if highest > 0:
        notes.append(f"The table is at {highest:g} MeV, and is taken as cold.")


def read_thermo(files: FileGroup, name: str, notes: list[str]) -> Rows:
    """P = n Q1 and eps = n m_n (1 + Q7), with the m_n of the file's own first line."""
    if files.find(rename_member(name, "t")):
        check_temperature(_read_grid(files, rename_member(name, "t"))[1], notes)
    lines = _strip_markup(files.read_text(name)).splitlines()
    first_index, grid = _read_grid(files, grid_name := rename_member(name, "nb"))
    records = {number: line.split()[:10] for number, line in enumerate(lines, 1) if line.strip()}
    require(
        1 < len(records) <= LIMITS.rows, f"{name} must have 1 to {LIMITS.rows:,} rows. {_COLD_HINT}"
    )
    masses = _parse_numbers(" ".join(records.pop(min(records))), name)
    require(
        2 <= len(masses) <= 3 and 900 < masses[0] < 1000,
        f"the first line of {name} must give the neutron and proton masses in MeV.",
    )
    for number, record in records.items():
        require(len(record) == 10, f"{name}, row {number}: too few numbers. Is it truncated?")
    table = _parse_numbers(" ".join(word for record in records.values() for word in record), name)
    temperature, index, charge, q1, *_, q7 = table.reshape(-1, 10).T
    require(np.ptp(temperature) == 0, f"it is a finite-temperature grid. {_COLD_HINT}")
    require(np.ptp(charge) == 0, f"it is a grid in the charge fraction. {_COLD_HINT}")
    require(
        np.array_equal(np.unique(index) - first_index, np.arange(len(grid))),
        f"{name} has {len(index)} rows for the {len(grid)} densities of {grid_name}. Is it "
        "truncated, or of another table?",
    )
    if len(masses) == 3 and masses[2] != 1:
        notes.append("The table says that it has no leptons, so it is not neutron-star matter.")
    density = grid[index.astype(int) - first_index]
    return Rows(density * masses[0] * (1 + q7), density * q1, density, np.array(list(records)))


def check_eos_table(table: Table, notes: list[str]) -> None:
    """An eos.table, which the CompOSE program writes, has T, n, Y_q and the chosen quantities."""
    check_temperature(table.read_numbers(0), notes)
    density = table.read_numbers(1)
    require(
        len(np.unique(density)) == len(density),
        f"it is a grid in the charge fraction. {_COLD_HINT}",
    )


def read_quantities(files: FileGroup, table_name: str) -> str:
    """The value of `columns` for an eos.table."""
    name = str(PurePosixPath(table_name).with_name("eos.quantities"))
    require(
        files.find(name),
        "an eos.table does not say what its columns are, and eos.quantities is not beside it. Name "
        'them: for the quantities 1 and 7, `columns="- n - P E/m-1"`.',
    )
    numbers = _parse_numbers(files.read_text(name), name)
    require(len(numbers) > 3 and 0 < numbers[0] < len(numbers), "eos.quantities lists nothing.")
    names = [_QUANTITIES.get(index, "-") for index in numbers[3 : 3 + int(numbers[0])].tolist()]
    return " ".join(["-", "n[fm^-3]", "-", *names])
