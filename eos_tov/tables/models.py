"""Several models in one file: under a label, one after another, or side by side."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from eos_tov.eos.interpolation import is_strictly_increasing
from eos_tov.errors import InputError, require
from eos_tov.io.table import Table
from eos_tov.tables.layouts import Layout
from eos_tov.tables.quantities import BARYONS, PRESSURE, TEMPERATURE, VOCABULARY
from eos_tov.tables.rows import MIN_ROWS

Groups = dict[str, np.ndarray]  # row indices, by label

_MAX_LABEL_COLUMNS = 12
_LABELLED_PRESSURE = re.compile(
    r"(?i)(?:p|press|pressure)[_ ](?P<a>[\w-]+).*|(?P<b>[\w-]+)[_ ](?:p|press|pressure)\b.*"
)


def _format_choice(labels: list[str]) -> str:
    listed = ", ".join(labels[:12]) + (", ..." if len(labels) > 12 else "")
    return f'it holds {len(labels)} models: {listed}. Select one, as in `model="{labels[0]}"`.'


def select_model_columns(table: Table, model: str | None) -> Table | None:
    """For headings such as P_SLy and P_DD2. None if the table has no such headings."""
    if any(column.quantity == PRESSURE for column in table.columns):
        return None
    matches = filter(None, (_LABELLED_PRESSURE.fullmatch(x.heading) for x in table.columns))
    labels = [match["a"] or match["b"] for match in matches]
    if len(labels) < 2:
        return None
    require(model and model.casefold() in map(str.casefold, labels), _format_choice(labels))
    affix = re.compile(rf"(?i)[_ ]{re.escape(model or '')}(?![\w-])|^{re.escape(model or '')}[_ ]")
    columns = [
        VOCABULARY.classify(affix.sub("", x.heading)) if affix.search(x.heading) else x
        for x in table.columns
    ]
    return replace(
        table,
        columns=[
            x._replace(unit=x.unit or y.unit) for x, y in zip(columns, table.columns, strict=True)
        ],
    )


def _group_by_labels(table: Table, layout: Layout) -> Iterator[Groups]:
    unused = [index for index, column in enumerate(layout.columns) if not column.quantity]
    for index in unused[:_MAX_LABEL_COLUMNS]:
        cells = table.get_cells(index)
        if np.ndim(cells[:1]) == 1 and len(set(cells[:])) <= len(cells) // MIN_ROWS:
            labels = table.read_labels(index)
            for row in np.flatnonzero(labels[1:] == "") + 1:  # a label may head only its first row
                labels[row] = labels[row - 1]
            yield {str(x): np.flatnonzero(labels == x) for x in dict.fromkeys(labels)}


def _group_by_runs(table: Table, restarts: np.ndarray) -> Groups:
    """Each run is named by the title above it, or else by its number."""
    runs = np.split(np.arange(len(restarts) + 1), np.flatnonzero(restarts) + 1)
    labels, previous = [], 0
    for run in runs:
        first, last = (0, 0) if table.line_numbers is None else table.line_numbers[run[[0, -1]]]
        lines = (table.other_lines.get(number, "") for number in range(previous + 1, first))
        titles = [x for line in lines if re.fullmatch(r"[\w.()+-]+", x := line.strip("#%!,;\t "))]
        labels.append(titles[-1] if titles else "")
        previous = last
    if not all(labels) or len(set(labels)) < len(labels):
        labels = [str(number) for number in range(1, len(runs) + 1)]
    return dict(zip(labels, runs, strict=True))


def _has_overlap(groups: Groups, values: np.ndarray, other: np.ndarray) -> bool:
    """Whether two groups cover the same range. Those of a crust and a core follow each other."""
    rows = [x for x in groups.values() if len(x) >= MIN_ROWS][:20]
    for index, first in enumerate(rows):
        for second in rows[:index]:
            if all(np.array_equal(x[first], x[second]) for x in (values, other)):
                continue
            for a, b in (values[first], values[second]), (values[second], values[first]):
                if np.mean((a >= np.nanmin(b)) & (a <= np.nanmax(b))) > 0.5:
                    return True
    return False


def select_model_rows(table: Table, layout: Layout, model: str | None) -> np.ndarray | slice:
    """Refuses a file of several models, unless `model` names one."""
    indices = layout.get_indices()
    used = [
        i for quantity, i in indices.items() if quantity not in (PRESSURE, TEMPERATURE, BARYONS)
    ]
    density, pressure = map(
        table.read_numbers, (min(used, default=indices.get(BARYONS, 0)), indices[PRESSURE])
    )
    if model is None and len(density) and is_strictly_increasing(density, pressure):
        return slice(None)
    steps = np.array([density[1:] - density[:-1], pressure[1:] - pressure[:-1]])
    reversals = (
        steps < 0 if np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) else steps > 0
    )
    if model is None and not reversals.any() and steps[0].all():
        return slice(None)
    groupings = list(_group_by_labels(table, layout))
    restarts = reversals.all(axis=0)
    if 0 < restarts.sum() < len(density) // MIN_ROWS:  # shuffled rows have more
        groupings.append(_group_by_runs(table, restarts))
    for groups in groupings if model is not None else ():
        for label, rows in groups.items():
            if label.casefold() == str(model).casefold():
                return rows
    for groups in groupings:
        if _has_overlap(groups, density, pressure):
            raise InputError(_format_choice(list(groups)))
    require(model is None, f"it holds no model named {model!r}. Omit `model`.")
    return slice(None)
