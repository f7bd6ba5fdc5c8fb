"""Reads an observation list: a row for each source."""

import re
import unicodedata
from pathlib import Path

from eos_tov.defaults import CHIRAL_EFT_TO
from eos_tov.errors import InputError, require
from eos_tov.io.atomic import PathLike
from eos_tov.io.cells import MISSING
from eos_tov.io.columns import Column, remove_control_characters
from eos_tov.io.content import Limits, prefix_errors
from eos_tov.io.records import Records, read_records
from eos_tov.observations.columns import (
    FILE_COLUMNS,
    VOCABULARY,
    assign_errors,
    check_frame_column,
    check_header,
    check_unknown_column,
)
from eos_tov.observations.data_sources import Source, read_source
from eos_tov.observations.measurements import (
    find_levels,
    parse_level,
    split_heading_level,
)
from eos_tov.observations.mergers import Merger
from eos_tov.observations.model import Observation, Observations
from eos_tov.observations.names import (
    DUPLICATE_HINT,
    SourceIndex,
    SourceKey,
    build_source_key,
    parse_designation,
)
from eos_tov.observations.row_kinds import COLUMN_NAMES, MERGER_COLUMNS, parse_bound_kind
from eos_tov.observations.rows import Header, Row, read_merger, read_observation, read_redshift
from eos_tov.observations.symmetry_energy import SymmetryEnergyOption, resolve_symmetry_energy
from eos_tov.observations.theory import read_band
from eos_tov.observations.validation import MAX_SOURCES

_LIMITS = Limits(bytes=1_000_000, rows=MAX_SOURCES)


def _classify_heading(heading: str) -> Column:
    column = VOCABULARY.classify(split_heading_level(heading)[0])
    if column.quantity in (*COLUMN_NAMES.values(), *MERGER_COLUMNS) and re.match(
        r"(?i)[^(\[]*(sigma|σ)", heading
    ):
        column = column._replace(quantity=f"{column.quantity}_err")  # as in M_2sigma
    return column._replace(heading=remove_control_characters(heading))


def _classify_headings(headings: list[str]) -> list[Column]:
    return assign_errors(list(map(_classify_heading, headings)))


def _read_header(records: Records, confidence_level: str | float | None) -> Header:
    check_header(records.columns)
    columns, levels = {}, {}
    for index, column in enumerate(records.columns):
        if column.quantity is None:
            cells = [
                row[index] for row in records.rows.values() if row[index].lower() not in MISSING
            ]
            quantities = {x.quantity for x in records.columns}
            has_radius = "radius" in quantities or (
                "chirp_mass" in quantities and "mass" not in quantities
            )
            check_unknown_column(column.heading, cells, has_radius)
            if cells and "chirp_mass" in quantities:
                check_frame_column(column.heading)
            continue
        unit, unit_level = split_heading_level(column.unit)
        columns[column.quantity] = column._replace(unit=unit)
        if level := split_heading_level(column.heading)[1] or unit_level:
            levels[column.quantity] = level
    default = None if confidence_level is None else parse_level(confidence_level)
    comments = [text for line, text in records.comments.items() if line not in records.rows]
    comments += [column.heading for column in records.columns if not column.quantity]
    return Header(columns, levels, default, find_levels("\n".join(comments)))


def _list_rows(records: Records) -> list[Row]:
    rows = []
    for line, texts in records.rows.items():
        pairs = [
            (x.quantity, text)
            for x, text in zip(records.columns, texts, strict=True)
            if text.lower() not in MISSING
        ]
        remarks = [text for quantity, text in pairs if not quantity] + [
            records.comments.get(line, "")
        ]
        if cells := {quantity: text for quantity, text in pairs if quantity}:
            rows.append(Row(line, cells, "\n".join(remarks)))
    return rows


def _resolve_file(path: Path, row: Row) -> Path:
    return path.parent / Path(row.cells["file"].replace("\\", "/")).expanduser()


def _read_names(path: Path, rows: list[Row]) -> list[str]:
    """Refuses a source, or a file, that two rows share."""
    names, index = [], SourceIndex()
    for number, row in enumerate(rows, 1):
        printable = remove_control_characters(
            unicodedata.normalize("NFC", row.cells.get("name", ""))
        )
        names.append(name := " ".join(printable.split()) or f"source {number:03d}")
        is_bound = parse_bound_kind(row.cells.get("kind", ""))[0]
        keys = {name: build_source_key(name, is_bound=is_bound)}
        if "file" in row.cells:
            require("\0" not in row.cells["file"], f"row {row.line}: its file has no valid name.")
            file, part = _resolve_file(path, row), row.cells.get("table", "").strip("/")
            keys[row.cells["file"]] = SourceKey(str(file.resolve()), part and f"{part}/")
            if not parse_designation(name) and (star := parse_designation(file.stem)):
                keys[f"the source of {file.name}"] = star._replace(component="")
        elif "name" not in row.cells and not is_bound and (star := parse_designation(row.remarks)):
            keys[row.remarks.split("\n")[0]] = star
        for description, key in keys.items():
            if (earlier := index.add(key, row.line)) is not None:
                raise InputError(
                    f"{path}, rows {earlier} and {row.line}: both are {description}, which "
                    + DUPLICATE_HINT
                )
    return names


def _read_row(path: Path, row: Row, header: Header, name: str) -> Source:
    if "file" not in row.cells:
        is_merger = not row.quantities.isdisjoint(MERGER_COLUMNS)
        return Source((read_merger if is_merger else read_observation)(row, header, name))
    require(
        row.cells.keys() <= {"name", "level", "prior", *FILE_COLUMNS},
        "it has both a file and numbers of its own, and only one can count. Empty the other.",
    )
    return read_source(name, _resolve_file(path, row), row.cells, read_redshift(row))


def load_observations(
    path: PathLike, *, confidence_level: str | float | None = None
) -> Observations:
    """Read an observation list. A fault is an InputError that names its row and its cause.

    `confidence_level`, such as 90 or "2 sigma", is that of the errors for which no heading or row
    states one. They are converted to one sigma.
    """
    path = Path(path)
    with prefix_errors(path):
        records = read_records(path, _classify_headings, _LIMITS, {"name", "prior", *FILE_COLUMNS})
    with prefix_errors(f"{path}, row {records.header_line}"):
        header, rows = _read_header(records, confidence_level), _list_rows(records)
    require(rows, f"{path} has a header but no stars. Add a row for each.")
    sources = []
    for row, name in zip(rows, _read_names(path, rows), strict=True):
        with prefix_errors(f"{path}, row {row.line} ({name})"):
            sources.append(_read_row(path, row, header, name))
    ignored = [x.heading for x in records.columns if x.heading and not x.quantity]
    notes = [f"Ignored columns: {', '.join(ignored)}."] if ignored else []
    if "level" in header.columns or {header.default_level or 1, *header.levels.values()} != {1}:
        notes.append("Converted the errors from their stated confidence level to one sigma.")
    if any(row.cells.keys() >= {"redshift", "chirp_mass"} for row in rows):
        notes.append("Divided each chirp mass that has a redshift z by 1 + z.")
    with prefix_errors(path):
        return Observations(
            [x.summary for x in sources if isinstance(x.summary, Observation)],
            notes + [x.note for x in sources if x.note],
            {x.summary.name: x.pdf for x in sources if x.pdf is not None},
            [x.summary for x in sources if isinstance(x.summary, Merger)],
        )


def with_theory(
    observations: Observations,
    *,
    chiral_eft: PathLike | None = None,
    chiral_eft_columns: str | None = None,
    chiral_eft_to: float = CHIRAL_EFT_TO,
    chiral_eft_hard: bool = False,
    pqcd: bool = False,
    pqcd_density: float | None = None,
    symmetry_energy: SymmetryEnergyOption | None = None,
) -> Observations:
    """Add a band of pressures, the pQCD constraint, or measurements of the symmetry energy.

    `chiral_eft_to` and `pqcd_density`, which implies `pqcd`, are in saturation densities.
    """
    require(
        chiral_eft is not None or (chiral_eft_columns, chiral_eft_to) == (None, CHIRAL_EFT_TO),
        "`chiral_eft_columns` and `chiral_eft_to` need a band. Name its file with `chiral_eft`.",
    )
    band, notes = None, []
    if chiral_eft is not None:
        band, note = read_band(
            chiral_eft, chiral_eft_columns, chiral_eft_to, is_hard=chiral_eft_hard
        )
        notes.append(note)
    theory = Observations(
        (),
        notes,
        band=band,
        chiral_eft_hard=bool(chiral_eft_hard),
        pqcd=bool(pqcd) or pqcd_density is not None,
        pqcd_density=pqcd_density,
        symmetry_energy=resolve_symmetry_energy(() if symmetry_energy is None else symmetry_energy),
    )
    return observations.merge_theory(theory)
