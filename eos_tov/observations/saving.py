"""Stars and mergers as the columns of an observation file."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from eos_tov.observations.mergers import Merger
from eos_tov.observations.row_kinds import COLUMN_NAMES

if TYPE_CHECKING:
    from eos_tov.observations.model import Observation

type _Columns = dict[str, Sequence[Any]]


def _tabulate_measurement(heading: str, values: Any, minus: Any, plus: Any) -> _Columns:
    errors = {"_err": minus} if minus == plus else {"_err_minus": minus, "_err_plus": plus}
    return {heading + suffix: x for suffix, x in {"": values, **errors}.items()}


def _tabulate_stars(rows: Sequence["Observation"]) -> _Columns:
    if not rows:
        return {}
    fields = dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))
    columns: _Columns = {"name": fields["name"]}
    for quantity, heading in COLUMN_NAMES.items():
        values, minus, plus = (fields[quantity + x] for x in ("", "_err_minus", "_err_plus"))
        if quantity in ("mass", "radius") or any(value is not None for value in values):
            columns |= _tabulate_measurement(heading, values, minus, plus)
    for name in ("correlation", "kind", "prior"):
        if set(fields[name]) != {rows[0]._field_defaults[name]}:
            columns[name] = fields[name]
    return columns


def _tabulate_mergers(mergers: Sequence[Merger]) -> _Columns:
    if not mergers:
        return {}
    rows = ((*merger[:7], *merger.mass_ratio_errors) for merger in mergers)
    names, chirp_mass, chirp_mass_err, q, *tidal, q_minus, q_plus = zip(*rows, strict=True)
    return {
        "name": names,
        "chirp_mass": chirp_mass,
        **({"chirp_mass_err": chirp_mass_err} if any(chirp_mass_err) else {}),
        **_tabulate_measurement("mass_ratio", q, q_minus, q_plus),
        **_tabulate_measurement("lambda_tilde", *tidal),
    }


def tabulate_sources(rows: Sequence["Observation"], mergers: Sequence[Merger]) -> _Columns:
    """Only the columns that these sources need. None marks an empty cell."""
    above, below = _tabulate_stars(rows), _tabulate_mergers(mergers)
    return {
        heading: [
            *above.get(heading, [None] * len(rows)),
            *below.get(heading, [None] * len(mergers)),
        ]
        for heading in above | below
    }
