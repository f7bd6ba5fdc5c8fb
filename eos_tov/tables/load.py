"""Opens an equation of state by its name or its path."""

import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eos_tov.eos.built_in import build_named_eos, format_unknown_name_message, is_built_in
from eos_tov.eos.model import TABLE_ROUNDING, EquationOfState
from eos_tov.errors import InputError, require
from eos_tov.io.atomic import PathLike
from eos_tov.io.content import ArchiveError, prefix_errors
from eos_tov.io.table import Table, open_table, parse_table, select_part
from eos_tov.tables import compose
from eos_tov.tables.first_law import integrate_first_law
from eos_tov.tables.identify import estimate_rounding, identify_columns
from eos_tov.tables.layouts import list_layouts
from eos_tov.tables.models import select_model_columns, select_model_rows
from eos_tov.tables.quantities import ENERGY, PRESSURE, TEMPERATURE, VOCABULARY
from eos_tov.tables.rest_mass import check_rest_mass
from eos_tov.tables.rows import LIMITS, Rows
from eos_tov.tables.tabulated import TOLERANCE, TableOptions, build_table_eos

_KELVIN = 8.617333e-11  # MeV


class _Selection(NamedTuple):
    columns: str | None
    units: str | None
    model: str | None


class _Source(NamedTuple):
    rows: Rows
    description: str
    rounding: float = TABLE_ROUNDING


def _read_table(table: Table, selection: _Selection, notes: list[str]) -> _Source:
    columns, units, model = selection
    model = None if table.part else model
    if columns is None and (selected := select_model_columns(table, model)):
        table, model = selected, None
    layouts = list_layouts(table, columns, units)
    require(layouts, f"its format is not in {units}. Omit `units`, or state `columns`.")
    indices = layouts[0].get_indices()
    lengths = {len(table.get_cells(index)) for index in indices.values()}
    require(len(lengths) == 1, "its columns must be of one length.")
    for quantity in indices.keys() & {PRESSURE, ENERGY}:
        is_empty = np.isnan(table.read_numbers(indices[quantity])).all()
        require(not is_empty, f"column {indices[quantity] + 1} has no values.")
    model_rows = select_model_rows(table, layouts[0], model)

    def read_column(index: int) -> np.ndarray:
        return table.read_numbers(index)[model_rows]

    if TEMPERATURE in indices:
        temperature = np.nan_to_num(read_column(indices[TEMPERATURE]))
        compose.check_temperature(temperature * (_KELVIN if temperature.max() > 1e3 else 1), notes)
    reading = identify_columns(layouts, read_column, notes)
    check_rest_mass(reading, "\n".join(table.other_lines.values()), notes)
    rows = reading.rows
    if table.line_numbers is not None and len(table.line_numbers[model_rows]) == len(rows.energy):
        rows = rows._replace(line=table.line_numbers[model_rows])
    if reading.is_rest_mass:
        rows = integrate_first_law(rows, notes)
    return _Source(rows, reading.format_source(), estimate_rounding(reading, read_column))


def _read_eos_table(
    files: compose.FileGroup, name: str, selection: _Selection, notes: list[str]
) -> _Source:
    table = parse_table(files.read_text(name), VOCABULARY, LIMITS)
    compose.check_eos_table(table, notes)
    columns = selection.columns or compose.read_quantities(files, name)
    return _read_table(table, selection._replace(columns=columns), notes)


def _read_thermo(
    files: compose.FileGroup, name: str, selection: _Selection, notes: list[str]
) -> _Source:
    require(
        selection.columns is selection.units is None,
        "CompOSE fixes its columns and units. Omit `columns` and `units`.",
    )
    rows = compose.read_thermo(files, name, notes)
    return _Source(rows, f"CompOSE, {name} and {compose.rename_member(name, 'nb')}")


def _read_compose(path: Path, selection: _Selection, notes: list[str]) -> _Source:
    """`path` is a directory, a zip archive, or one file of a table."""
    is_member = not (path.is_dir() or zipfile.is_zipfile(path))
    files = compose.FileGroup(path.parent if is_member else path)
    tables = [] if files.find_all("thermo") else files.find_all("table")
    if path.name.lower().startswith("eos.table") or (tables and not is_member):
        return _read_eos_table(files, path.name if is_member else tables[0], selection, notes)
    name = (
        compose.rename_member(path.name, "thermo")
        if is_member
        else files.select_thermo(selection.model)
    )
    return _read_thermo(files, name, selection, notes)


def _is_compose(path: Path) -> bool:
    if path.is_dir() or path.name.lower().startswith("eos.table"):
        return True
    if match := compose.FILE_NAME.fullmatch(path.name):
        files = compose.FileGroup(path.parent)
        found = [files.find(compose.rename_member(path.name, x)) for x in ("thermo", "nb")]
        return all(found) or (match[1].endswith(".") and match[2].lower() in ("thermo", "nb"))
    return False


def _read_source(path: Path, selection: _Selection, notes: list[str]) -> _Source:
    require(
        path.name.lower() != "eos.mr",
        "it holds masses and radii, not an EoS. Give its table's eos.thermo.",
    )
    select = partial(select_part, requested=selection.model, option="`model`")
    if not _is_compose(path):
        with suppress(ArchiveError), open_table(path, VOCABULARY, LIMITS, select) as table:
            return _read_table(table, selection, notes)
    return _read_compose(path, selection, notes)


def _is_table(path: Path) -> bool:
    return path.is_file() or (
        path.is_dir() and any(map(compose.FileGroup(path).find_all, ("thermo", "table")))
    )


def _build_eos(
    location: PathLike, read_source: Callable[[list[str]], _Source], options: TableOptions
) -> EquationOfState:
    notes: list[str] = []
    with prefix_errors(location), np.errstate(all="ignore"):
        rows, description, rounding = read_source(notes)
        built = build_table_eos(rows, options, notes, rounding)
    source = f"{location}: {len(rows.energy):,} rows; {description}"
    return replace(built, name=str(location), source=source, notes=tuple(notes))


def load_eos(
    eos: PathLike,
    *,
    columns: str | None = None,
    units: str | None = None,
    model: str | None = None,
    surface: str = "auto",
    allow_coarse: bool = False,
    tolerance: float = TOLERANCE,
) -> EquationOfState:
    """A built-in EoS, or a table. Its `source` says how it was read, and `notes` every repair.

    A file comes before a built-in of the same name. The options are those of `eos-tov solve`.
    """
    path, selection = Path(eos), _Selection(columns, units, model)
    if is_built_in(str(eos)) and not _is_table(path):
        has_options = any(selection) or surface != "auto"
        return replace(
            build_named_eos(str(eos)), notes=("Options for tables do not apply.",) * has_options
        )
    if not path.exists():
        raise InputError(format_unknown_name_message(str(eos)))
    options = TableOptions(surface, tolerance, allow_coarse)
    built = _build_eos(path, partial(_read_source, path, selection), options)
    is_generic = path.name.lower().startswith("eos.") and _is_compose(path)
    name = (path.absolute().parent if is_generic else path.absolute()).name
    return replace(built, name=f"{name}:{model}" if model else name)


def load_eos_from_memory(
    name: str,
    files: Mapping[str, bytes],
    *,
    is_compose: bool,
    columns: str | None,
    units: str | None,
    surface: str,
    allow_coarse: bool,
) -> EquationOfState:
    """The table `name` of `files`, which also holds any other files of a CompOSE table."""
    selection = _Selection(columns, units, None)

    def read_source(notes: list[str]) -> _Source:
        if is_compose:
            group = compose.MemoryFileGroup(files)
            read = _read_thermo if name in group.find_all("thermo") else _read_eos_table
            return read(group, name, selection, notes)
        select = partial(select_part, requested=None, option="`model`")
        with open_table(files[name], VOCABULARY, LIMITS, select) as table:
            return _read_table(table, selection, notes)

    return _build_eos(name, read_source, TableOptions(surface, TOLERANCE, allow_coarse))
