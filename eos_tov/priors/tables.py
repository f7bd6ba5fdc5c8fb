"""A set of EoSs, each equally probable, as a prior."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.eos.stacking import stack_eos
from eos_tov.errors import require
from eos_tov.io.archive import is_archive
from eos_tov.io.atomic import PathLike
from eos_tov.io.content import prefix_errors
from eos_tov.priors.variates import compute_normal_cdf
from eos_tov.progress import Progress, ignore_progress
from eos_tov.tables.collection import TableCollection, load_collection

_LISTED_COUNT = 5


@dataclass(frozen=True, eq=False, repr=False)
class TablePrior:
    """A fit weights every table by its likelihood, in place of sampling the latent."""

    name: str
    tables: Sequence[EquationOfState]
    notes: tuple[str, ...] = ()
    dimension = 1

    def __post_init__(self) -> None:
        require(
            len(self.tables) > 1,
            f"a prior needs two or more tables, and {self.name} has {len(self.tables)}. Name a "
            "single EoS with `eos`.",
        )

    def __repr__(self) -> str:
        return f"<TablePrior {self.name!r} of {len(self.tables)} tables>"

    @cached_property
    def is_nucleonic(self) -> bool:
        # A self-bound table begins with a jump from vacuum.
        return not any(table.surface_density > 0 for table in self.tables)

    def stack(self, indices: Iterable[int]) -> EquationOfState:
        return stack_eos([self.tables[index] for index in indices])

    def build_eos(self, latent: np.ndarray) -> EquationOfState:
        count = len(self.tables)
        return self.stack(
            np.minimum(compute_normal_cdf(latent[:, 0]) * count, count - 1).astype(int)
        )


def build_batch_prior(batch: EquationOfState) -> TablePrior:
    """Invalid members lie outside it. The others are named by their indices."""
    tables = [replace(batch[i], name=str(i)) for i in np.flatnonzero(batch[:].is_valid)]
    return TablePrior(batch.name or "batch", tables)


def _format_list(items: Sequence[str]) -> str:
    rest = len(items) - _LISTED_COUNT
    return "; ".join(items[:_LISTED_COUNT]) + (f"; and {rest:,} more" if rest > 0 else "")


def _summarize_reading(name: str, collection: TableCollection) -> list[str]:
    """Notes that differ only in their numbers count as one."""
    tables = collection.tables
    readings = Counter(
        x.source.partition(" rows; ")[2] for x in tables if "; CompOSE" not in x.source
    )
    notes = [f"{name}: {len(tables):,} tables, each equally probable."]
    notes += [f"{name}: {count:,} read as {reading}." for reading, count in readings.most_common()]
    kinds: dict[str, list[str]] = {}
    for table in tables:
        for note in table.notes:
            kinds.setdefault(re.sub(r"\d[\d.,e+-]*", "", note), []).append(f"{table.name}: {note}")
    notes += [f"{name}: {len(x):,} with a note such as that of {x[0]}" for x in kinds.values()]
    if collection.ignored:
        notes.append(f"{name}: not read as tables: {_format_list(collection.ignored)}.")
    if any(Path(file).name == "members.csv" for file in collection.ignored):
        notes.append(f"{name} looks like the export of a fit, whose data must not be used again.")
    if failures := collection.failures:
        notes.append(f"{name}: left out {len(failures):,} unreadable: {_format_list(failures)}")
    return notes


def load_table_prior(
    path: PathLike,
    *,
    columns: str | None = None,
    units: str | None = None,
    surface: str = "auto",
    allow_coarse: bool = False,
    skip_unreadable: bool = False,
    progress: Progress = ignore_progress,
) -> TablePrior:
    """The tables of a directory, or of a zip or tar archive, each read as `load_eos` reads it."""
    path = Path(path)
    with prefix_errors(path):
        require(is_archive(path), "it is no directory, and no .zip, .tar, .tar.gz or .tar.xz file.")
        collection = load_collection(
            path,
            skip_unreadable=skip_unreadable,
            progress=progress,
            columns=columns,
            units=units,
            surface=surface,
            allow_coarse=allow_coarse,
        )
    name = path.resolve().name if path.name in ("", "..") else path.name
    return TablePrior(name, collection.tables, tuple(_summarize_reading(name, collection)))
