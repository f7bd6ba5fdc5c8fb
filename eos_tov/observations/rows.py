"""One row of an observation list that gives numbers: a star or a merger, with one-sigma errors."""

import re
from typing import NamedTuple

from eos_tov.errors import InputError, require
from eos_tov.io.cells import SUMMARY_LABEL
from eos_tov.io.columns import Column
from eos_tov.io.units import INERTIA_UNITS, MASS_UNITS, RADIUS_UNITS
from eos_tov.observations.data_sources import FILE_KINDS
from eos_tov.observations.measurements import (
    find_levels,
    parse_level,
    parse_measurement,
    parse_number,
)
from eos_tov.observations.mergers import Merger
from eos_tov.observations.model import Observation
from eos_tov.observations.row_kinds import (
    COLUMN_NAMES,
    FLAT,
    MAX_MASS_BOUND,
    MERGER_COLUMNS,
    STAR,
    parse_bound_kind,
    parse_source_prior,
)
from eos_tov.observations.validation import check_merger, check_observation

_UNITS = {
    "mass": MASS_UNITS,
    "radius": RADIUS_UNITS,
    "lambda": {"c^2": 1.0},
    "moment_of_inertia": INERTIA_UNITS,
    "chirp_mass": MASS_UNITS,
    "mass_ratio": {"m2/m1": 1.0},
    "lambda_tilde": {"c^2": 1.0},
}
_LIGHTEST_BOUND = 1.9  # Msun: every bound on Mmax lies above the measured pulsars
_PULSAR_NAME = re.compile(r"(?i)\b(psr|[jb]\d{4})")
_MEASUREMENT_KIND = re.compile(
    r"(?i)(mass|radius|m-?r|gaussian|normal|measure\w*|pulsar|radio|nicer|x-?ray|timing|star|burst\w*"
    r"|qlmxb|optical|shapiro|lambda|tidal|deformability|moment|of|inertia|delay|only|and|[\s+,/_-])+"
)
_MERGER_KIND = re.compile(r"(?i)merger|gw|bns|binary")
# A note may well call a heavy pulsar a lower bound on Mmax, so those words count only alone.
_LIMIT = re.compile(
    r"(?im)upper[ _-]*(limit|bound)|^(lower[ _-]*(limit|bound)|max(imum)?[ _-]*mass|m_?(max|tov))$"
)


class Header(NamedTuple):
    columns: dict[str, Column]  # by quantity
    levels: dict[str, float]  # in sigmas, for the headings that state one
    default_level: float | None  # from `confidence_level`
    mentioned_levels: dict[str, float]  # in the comments and titles


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by quantity; empty cells are omitted
    remarks: str  # the text of its other cells

    @property
    def quantities(self) -> set[str]:
        """Those that have a value or an error."""
        return {column.partition("_err")[0] for column in self.cells}


def _get_level(row: Row, header: Header, columns: list[str]) -> float:
    """The sigmas that the errors in these columns span. A comment alone does not set them."""
    stated = {header.levels[name] for name in columns if name in header.levels}
    if "level" in row.cells:
        cell, heading = row.cells["level"], header.columns["level"].label
        stated.add(parse_level(f"{cell} sigma" if heading == "nsigma" else cell))
    require(len(stated) < 2, "its headings and its level state different confidence levels.")
    if stated:
        return stated.pop()
    level, mentioned = header.default_level or 1.0, find_levels(row.remarks)
    if header.default_level is None:
        mentioned |= header.mentioned_levels
    for text, sigmas in mentioned.items():
        require(
            abs(sigmas - level) < 0.05,
            f"a comment mentions {text}, which may be the level of the errors. State it in a "
            f'column named level, or in a heading such as "mass_err ({text})"'
            + ("." if header.default_level else f', or with `confidence_level="{text}"`.'),
        )
    return level


def _read_measurement(row: Row, header: Header, quantity: str) -> tuple[float, float, float]:
    require(
        quantity in row.cells, f"the {quantity} is missing. Fill it in, or put # before the row."
    )
    value, errors = parse_measurement(row.cells[quantity], quantity)
    factor = header.columns[quantity].get_factor(_UNITS[quantity])
    symmetric, minus, plus = (f"{quantity}_err{suffix}" for suffix in ("", "_minus", "_plus"))
    given = [name for name in (symmetric, minus, plus) if name in row.cells]
    if errors is not None:
        require(not given, f"the {quantity} has errors both in its cell and in {given}. Keep one.")
        level = _get_level(row, header, [quantity])
        return value * factor, errors[0] * factor / level, errors[1] * factor / level
    require(
        given in ([symmetric], [minus, plus]),
        f"the {quantity} needs either {symmetric}, or both {minus} and {plus}; it has "
        f"{' and '.join(given) or 'no error'}.",
    )
    sizes = []
    for name in given:
        column, size = header.columns[name], parse_number(row.cells[name].lstrip("± "), name)
        size *= column.get_factor(_UNITS[quantity]) if column.unit else factor
        sizes.append(
            (abs(size) if name == minus else size) / _get_level(row, header, [quantity, *given])
        )
    return value * factor, sizes[0], sizes[-1]


def _read_kind(row: Row, name: str) -> str:
    kind = row.cells.get("kind", "mass")
    require(kind.lower() not in FILE_KINDS, f"it has the kind {kind}, but no file.")
    if parse_bound_kind(kind)[0]:
        return MAX_MASS_BOUND
    if _LIMIT.search(f"{name}\n{kind}\n{row.remarks}") or not _MEASUREMENT_KIND.fullmatch(kind):
        cause = f"its kind is {kind!r}" if "kind" in row.cells else "it is marked as a limit"
        raise InputError(
            f"{cause}, and numbers can state only a measurement, or an upper bound on Mmax with "
            f"the kind {MAX_MASS_BOUND}: other limits and kinds are not supported. Put # before "
            "the row, or remove that label if it is a measurement."
        )
    return STAR


def _read_value(row: Row, header: Header, quantity: str) -> tuple[float, float, float]:
    """As `_read_measurement`, with errors of zero if it has none."""
    value, errors = parse_measurement(row.cells[quantity], quantity)
    if errors is None and not any(column.startswith(f"{quantity}_err") for column in row.cells):
        return value * header.columns[quantity].get_factor(_UNITS[quantity]), 0.0, 0.0
    return _read_measurement(row, header, quantity)


def _read_bound(row: Row, header: Header, name: str) -> tuple[float, float, float]:
    """One without errors is hard."""
    bound = _read_value(row, header, "mass")
    require(
        parse_bound_kind(row.cells["kind"])[1]
        or (bound[0] >= _LIGHTEST_BOUND and not _PULSAR_NAME.search(name)),
        "it may be a limit on one star's mass, which says nothing of the EoS. Put # before the "
        f"row; or, if it bounds Mmax, give it the kind {MAX_MASS_BOUND}.",
    )
    return bound


def read_merger(row: Row, header: Header, name: str) -> Merger:
    """A redshift converts the chirp mass from the detector frame."""
    require(not SUMMARY_LABEL.fullmatch(name), "it summarizes other rows. Put # before it.")
    others = sorted(row.quantities - {"name", "kind", "level", "redshift", *MERGER_COLUMNS})
    require(
        not others,
        f"it has a merger's {min(row.quantities & set(MERGER_COLUMNS))}, and also "
        f"{', '.join(others)}. A row holds one star or one merger: empty the other's cells.",
    )
    kind = row.cells.get("kind", "merger")
    require(
        _MERGER_KIND.fullmatch(kind) and not _LIMIT.search(row.remarks),
        f"it is marked as {kind if 'kind' in row.cells else 'a limit'}, and its numbers can state "
        "only a measurement of two neutron stars. Put # before the row, or remove that label.",
    )
    require("chirp_mass" in row.cells, "the chirp_mass is missing. Fill it in.")
    redshift = read_redshift(row)
    require(
        not (redshift and re.search("source|src", header.columns["chirp_mass"].label)),
        "its chirp mass is in the source frame, so omit the redshift.",
    )
    chirp_mass, *errors = (
        x / (1 + (redshift or 0)) for x in _read_value(row, header, "chirp_mass")
    )
    q, q_minus, q_plus = _read_measurement(row, header, "mass_ratio")
    if q > 1:  # m1/m2. The errors reach quantiles, which invert exactly
        require(q_minus < q, "the lower error of its mass_ratio exceeds the value.")
        q, q_minus, q_plus = 1 / q, 1 / q - 1 / (q + q_plus), 1 / (q - q_minus) - 1 / q
    tidal = _read_measurement(row, header, "lambda_tilde")
    merger = Merger(name, chirp_mass, sum(errors) / 2, q, *tidal, None, q_minus, q_plus)
    check_merger(merger)
    return merger


def read_redshift(row: Row) -> float | None:
    redshift = parse_number(row.cells["redshift"], "redshift") if "redshift" in row.cells else None
    require(redshift is None or 0 <= redshift < 10, "the redshift must lie from 0 to 10.")
    return redshift


def read_observation(row: Row, header: Header, name: str) -> Observation:
    require(not SUMMARY_LABEL.fullmatch(name), "it summarizes other rows. Put # before it.")
    kind = _read_kind(row, name)
    for column in row.cells.keys() & {"columns", "table", "redshift"}:
        raise InputError(f"its {column} applies only to a file. Remove it.")
    is_bound = kind == MAX_MASS_BOUND and "mass" in row.cells
    mass = _read_bound(row, header, name) if is_bound else _read_measurement(row, header, "mass")
    correlation = parse_number(row.cells.get("correlation", "0"), "correlation")
    radius, tidal, inertia = (
        _read_measurement(row, header, quantity)
        if quantity in row.quantities or (correlation and quantity == "radius")
        else (None, None, None)
        for quantity in list(COLUMN_NAMES.values())[1:]
    )
    prior = parse_source_prior(row.cells.get("prior", FLAT))
    observation = Observation._make(
        [name, *mass, *radius, correlation, *tidal, *inertia, kind, prior]
    )
    check_observation(observation)
    return observation
