"""What the columns of a sample, grid or band file mean: from its header, or as stated."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eos_tov.errors import InputError, require
from eos_tov.io.columns import Column, Vocabulary, apply_stated_columns, count_quantities
from eos_tov.io.content import Limits
from eos_tov.io.table import Table, convert_to_numbers, open_table, select_part
from eos_tov.io.units import DISTANCE_UNITS, MASS_UNITS, RADIUS_UNITS
from eos_tov.observations.columns import MASS, RADIUS
from eos_tov.observations.unknown_columns import check_unknown_columns

LIMITS = Limits(bytes=300_000_000, rows=2_000_000)

_WEIGHT = (
    "w|wg?ts?|(?:sample|posterior|importance|normali[sz]ed)?weights?|multiplicity|mult|counts?"
)
_STAR = Vocabulary(
    {
        "mass": f"{MASS}|msun",
        "radius": RADIUS,
        "axis": "[xy]val",  # of O2scl
        "weight": _WEIGHT,
        "likelihood": "(?:normed|normali[sz]ed|relative)?(?:l|like|likelihood|p|prob|probability"
        "|pdf|posterior|value|z|(?:probability|posterior)?density)",
    }
)
_FRAMES = {
    "source": r"[(\[]?(?:source|src)(?:frame)?[)\]]?",
    "detector": r"[(\[]?det(?:ector)?(?:frame)?[)\]]?",
    "some": "",
}
_MERGER = Vocabulary(
    {
        **{f"{k}_mass{i}": f"m(?:ass)?{i}{x}" for k, x in _FRAMES.items() for i in "12"},
        **{f"{k}_chirp_mass": f"(?:chirpmass|mc|mchirp){x}" for k, x in _FRAMES.items()},
        "q": "q|massratio",
        "eta": "eta|symmetricmassratio",
        **{f"lambda{i}": f"(?:lambda|l|λ){i}" for i in "12"},
        "lambda_tilde": "lambdat|lambdatilde|lamtilde",
        "delta_lambda_tilde": "dlambdat|deltalambda(?:tilde)?|dlambdatilde|dlamtilde",
        **{f"radius{i}": f"r(?:adius)?{i}" for i in "12"},
        "distance": "luminositydistance|distance|dl|dist",
        "redshift": "redshift|z",
        "weight": _WEIGHT,
        "likelihood": "l|like|likelihood|prob|probability",
    }
)
_BAND = Vocabulary(
    {
        "density": "n|nb|rho|(?:baryon|number)?density",
        "low": "(?:p|pressure)?(?:low|lower|lo|min)",
        "high": "(?:p|pressure)?(?:high|upper|up|hi|max)",
    }
)


class FileKind(NamedTuple):
    vocabulary: Vocabulary
    example: str  # a value of `columns`
    max_missing_fraction: float = 0.01  # of the rows


KINDS = {
    "samples": FileKind(_STAR, "radius mass weight"),
    "grid": FileKind(_STAR, "radius mass likelihood"),
    "gw": FileKind(_MERGER, "mass1 mass2 lambda1 lambda2"),
    "band": FileKind(_BAND, "n low high - -", 0.1),
}


class Data(NamedTuple):
    values: dict[str, np.ndarray]  # by quantity; masses in Msun, radii in km, distances in Mpc
    columns: dict[str, Column]


def format_columns_hint(kind: str, example: str = "") -> str:
    value = example or KINDS[kind].example
    return f'`chiral_eft_columns="{value}"`' if kind == "band" else f'columns "{value}"'


def _apply_stated(table: Table, stated: str, kind: str) -> list[Column]:
    columns = apply_stated_columns(stated, table.columns, KINDS[kind].vocabulary)
    count = len(re.sub(r"\[.*?\]|\(.*?\)|[,;]", " ", stated).split())
    require(
        "=" in stated or count == len(columns),
        f"it has {len(columns)} columns, and {count} are named. Name each, with - for one to skip.",
    )
    # A plain mass1 keeps the frame that its heading gives it.
    return [
        new._replace(quantity=old.quantity)
        if (old.quantity or "").endswith((new.quantity or "-").removeprefix("some"))
        else new
        for new, old in zip(columns, table.columns, strict=True)
    ]


def _drop_sampler_columns(columns: list[Column], kind: str) -> list[Column]:
    """Log-likelihoods are no weights. Nor is LALInference's logw, which is a prior volume."""
    labels = {column.label for column in columns}
    result = []
    for column in columns:
        is_volume = kind == "gw" and column.label == "logw"
        require(
            not is_volume or "logl" in labels,
            "'logw' is a prior volume in LALInference's files, and may be a weight in others. "
            f"State {format_columns_hint(kind, 'logw=-')} or "
            f"{format_columns_hint(kind, 'logw=log_weight')}.",
        )
        is_diagnostic = kind != "grid" and column.quantity == "likelihood" and column.logarithm
        result.append(Column() if is_volume or is_diagnostic else column)
    return result


def _convert_values(column: Column, values: np.ndarray) -> np.ndarray:
    name = column.quantity or ""
    if name in ("weight", "likelihood"):
        return column.remove_logarithm(values - np.nanmax(values)) if column.logarithm else values
    require(
        column.logarithm != "log" or name == "distance",  # LALInference's logdistance is natural
        f"the base of the logarithm {column.heading!r} is not stated. Write log10 or ln.",
    )
    units = {"mass": MASS_UNITS, "radius": RADIUS_UNITS, "distance": DISTANCE_UNITS}
    factors = [column.get_factor(table) for word, table in units.items() if word in name]
    return column.remove_logarithm(values) * (factors[0] if factors else 1.0)


def _read_values(table: Table, columns: list[Column]) -> Data:
    data = Data({}, {})
    for index, column in enumerate(columns):
        if column.quantity is None:
            continue
        values = _convert_values(column, table.read_numbers(index))
        name = column.quantity
        if name == "axis":  # no radius is under 4 km, and no mass over 4 Msun
            name = "mass" if np.nanmedian(values) < 4 else "radius"
        if name in data.columns:
            if bool(column.logarithm) != bool(data.columns[name].logarithm):
                continue  # a quantity beside its own logarithm
            raise InputError(
                f"{data.columns[name].heading!r} and {column.heading!r} both mean {name}. Skip one "
                "with a - in its columns."
            )
        data.values[name], data.columns[name] = values, column
    return data


def _drop_incomplete_rows(data: Data, max_fraction: float, notes: list[str]) -> Data:
    is_complete = np.logical_and.reduce([np.isfinite(x) for x in data.values.values()])
    if is_complete.all():
        return data
    count = (~is_complete).sum()
    require(
        count <= max_fraction * len(is_complete),
        f"{count:,} of its {len(is_complete):,} rows lack a finite "
        f"{' or '.join(name for name, x in data.values.items() if not np.isfinite(x).all())}. "
        "Complete or remove them.",
    )
    notes.append(f"left out {count:,} rows that lack a value")
    return data._replace(values={name: x[is_complete] for name, x in data.values.items()})


def read_data(
    path: Path, kind: str, stated: str | None, part: str | None, notes: list[str]
) -> Data:
    """The columns that mean something. Refuses a file whose other columns could matter."""
    words = KINDS[kind].vocabulary
    with (
        open_table(
            path, words, LIMITS, lambda x: select_part(x, part, "a column named table")
        ) as table,
        np.errstate(all="ignore"),
    ):
        columns = _apply_stated(table, stated, kind) if stated else table.columns
        require(
            count_quantities(columns) > 1,
            f"no header says what its {len(columns)} columns are. State them, as in "
            f"{format_columns_hint(kind)}.",
        )
        columns = _drop_sampler_columns(columns, kind)
        data = _read_values(table, columns)
        siblings = _drop_sampler_columns([words.classify(x) for x, _ in table.siblings], "samples")
        for column, (_, array) in zip(siblings, table.siblings, strict=True):
            if column.quantity == "weight" and "weight" not in data.values:
                data.values["weight"] = _convert_values(column, convert_to_numbers(array))
                notes.append(f"weighted by its array {column.heading}")
        require(len({len(x) for x in data.values.values()}) == 1, "its columns differ in length.")
        # A column that is skipped on purpose has lost its heading.
        unknown = [
            index
            for index, column in enumerate(columns)
            if not column.quantity
            and (column.heading or not (stated or table.columns[index].heading))
        ]
        check_unknown_columns(table, unknown, data.values, kind, partial(format_columns_hint, kind))
        if names := [columns[index].heading for index in unknown if columns[index].heading]:
            more = f" and {len(names) - 8} more" if len(names) > 8 else ""
            notes.append(f"ignored the columns {', '.join(names[:8])}{more}")
        if table.part:
            notes.append(f"read its table {table.part}")
        require(
            "nested" not in table.part.rpartition("/")[2].lower() or "weight" in data.values,
            f"its table {table.part} holds nested samples with no weights. Select the posterior.",
        )
        return _drop_incomplete_rows(data, KINDS[kind].max_missing_fraction, notes)
