"""Decides whether a data file can be read without the columns that are not recognized."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.io.table import Table
from eos_tov.io.units import normalize_label
from eos_tov.observations.sample_checks import differs_by_group

_MAX_INSPECTED = 4  # a file with more unknown columns is a sampler's, and is judged by its headings
_MAX_GROUPS = 30
_WEIGHT_NAME = re.compile(
    "weight|wgt|multiplic|repeat|occurrenc|hits|^n?counts?(?!er)|^freq(uency)?$"
)
_GROUP_NAME = re.compile(
    "(star|source|pulsar|psr|object|event|model|analysis|eos|group|dataset)(name|id)?|name|label"
    "|(conf(idence)?|cred(ible)?)?level|cl|ci|confidence"
)
_HARMLESS_NAME = re.compile(
    r"-?2?(log|ln)|chi|dist|d[(\[]|d$|incl|cos|i$|compact|c$|redshift|temp|t$|spin|nh|lambda|tidal"
    r"|index|idx|id$|row|step|iter|sample$|draw|chain|walker|eps|energy|e(low|high|min|max)|snr"
)
_DISTANCE_NAME = re.compile("(log|ln)?(lum|dist(?!ancem)|redshift)")
_BAND_EDGE_NAME = re.compile(r"(p|pressure)?(low|lower|min|high|upper|max)(?![a-z]{3})")
_FRAME_QUANTITIES = {"distance", "redshift", "source_mass1", "source_chirp_mass"}


class _UnknownColumn(NamedTuple):
    table: Table
    position: int
    format_hint: Callable[[str], str]

    @property
    def label(self) -> str:
        return self.table.columns[self.position].label

    def format_remedies(self, *quantities: str) -> str:
        """How to state that this column is each of these; by position, if it has no heading."""
        entries = [x.label if x.quantity else "-" for x in self.table.columns]
        template = " ".join([*entries[: self.position], "{}", *entries[self.position + 1 :]])
        template = f"{self.label}={{}}" if re.fullmatch("[^,;=]+", self.label) else template
        return " or ".join(self.format_hint(template.format(name)) for name in quantities)

    def __str__(self) -> str:
        heading = self.table.columns[self.position].heading
        return f"the column {heading!r}" if heading else f"column {self.position + 1}"


def _could_be_weights(values: np.ndarray, is_only_unknown: bool) -> bool:
    """Weights are not negative. They are counts, sum to one, or span many decades."""
    values = values[np.isfinite(values)]
    if values.min() < 0 or np.ptp(values) == 0 or np.ptp(np.diff(values)) == 0:
        return False
    is_count = (values % 1 == 0).all()
    is_normalized = abs(values.sum() - 1) < 0.01
    return bool(is_only_unknown or is_count or is_normalized or values.max() > 1e6 * values.min())


def _check_weights(column: _UnknownColumn, unknown_count: int) -> None:
    is_suspect = bool(_WEIGHT_NAME.search(column.label)) or (
        unknown_count <= _MAX_INSPECTED
        and not (_HARMLESS_NAME.match(column.label) or _GROUP_NAME.fullmatch(column.label))
        and column.table.is_numeric(column.position)
        and _could_be_weights(column.table.read_numbers(column.position), unknown_count == 1)
    )
    if is_suspect:
        remedies = column.format_remedies("weight", "-")
        raise InputError(f"{column} may hold weights. State {remedies}.")


def _check_groups(
    column: _UnknownColumn, known: list[np.ndarray], unknown_count: int, can_pool: bool
) -> None:
    is_label = _GROUP_NAME.fullmatch(column.label)
    if not is_label and (unknown_count > _MAX_INSPECTED or _HARMLESS_NAME.match(column.label)):
        return
    cells = column.table.get_cells(column.position)
    if np.ndim(cells[:1]) != 1 or len(set(cells[:: 1 + len(cells) // 1000])) > _MAX_GROUPS:
        return
    labels = column.table.read_labels(column.position)
    names = np.unique(labels)
    is_grouping = 1 < len(names) <= min(_MAX_GROUPS, len(labels) // 2)
    if (
        is_grouping
        and len(labels) == len(known[0])
        and (is_label or differs_by_group(labels, known))
    ):
        pooling = f" To pool them, state {column.format_remedies('-')}." if can_pool else ""
        raise InputError(
            f"{column} divides the rows into groups: {', '.join(names[:6])}. Give each group a "
            f"file of its own.{pooling}"
        )


def _check_blocks(table: Table, known: list[np.ndarray]) -> None:
    """A title among the rows may start the samples of another source."""
    if table.line_numbers is None:
        return
    blocks = np.searchsorted(sorted(table.other_lines), table.line_numbers)
    if 0 < blocks[-1] - blocks[0] < _MAX_GROUPS and differs_by_group(blocks, known):
        row = table.line_numbers[np.argmax(blocks > blocks[0])]
        raise InputError(
            f"the samples from row {row} on differ from those above their title. Give each source "
            "a file of its own, or remove the title."
        )


def check_unknown_columns(
    table: Table,
    indices: list[int],
    values: dict[str, np.ndarray],
    kind: str,
    format_hint: Callable[[str], str],
) -> None:
    """`values` are the known columns. `format_hint` turns a value of `columns` into a remedy."""
    is_sampled, known = kind in ("samples", "gw"), list(values.values())
    needs_weights = is_sampled and "weight" not in values
    for column in (_UnknownColumn(table, index, format_hint) for index in indices):
        if needs_weights:
            _check_weights(column, len(indices))
        _check_groups(column, known, len(indices), can_pool=is_sampled)
        if kind == "gw" and _DISTANCE_NAME.match(column.label):
            require(
                values.keys() & _FRAME_QUANTITIES,
                f"{column} may set the frame of the masses. State "
                f"{column.format_remedies('distance', 'redshift', '-')}.",
            )
        if kind == "band" and _BAND_EDGE_NAME.match(column.label):
            remedy = column.format_remedies("-")
            raise InputError(f"{column} may bound another band. To skip it, state {remedy}.")
    headings = {column.heading for column in table.columns}
    for name, _ in table.siblings if needs_weights else ():
        require(
            name in headings or not _WEIGHT_NAME.search(normalize_label(name)),
            f"its array {name!r} may hold weights. Rename it weight or log_weight, or remove it.",
        )
    if is_sampled:
        _check_blocks(table, known)
