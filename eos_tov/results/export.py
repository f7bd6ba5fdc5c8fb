"""Members of a fit as tables for other codes."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from eos_tov.errors import require
from eos_tov.io.atomic import PathLike, check_replaceable, write_csv, write_file_set
from eos_tov.priors.draws import check_seed
from eos_tov.progress import Progress, ignore_progress
from eos_tov.results.quantities import QUANTITIES
from eos_tov.results.result import FitResult
from eos_tov.tables.export import save_eos

FORMATS = {"lal": "dat", "csv": "csv"}
_TABLE_NAME = re.compile(r"eos-\d{4}\.(dat|csv)")


def _list_earlier_files(listing: Path) -> list[Path]:
    """Those that an earlier export lists, which would pass for draws of this fit."""
    with suppress(OSError, ValueError, csv.Error):
        header, *rows = csv.reader(listing.read_text(encoding="utf-8-sig").splitlines())
        if header[:2] == ["member", "file"] and "radius_1p4_km" in header:
            names = [row[1] for row in rows if len(row) > 1 and _TABLE_NAME.fullmatch(row[1])]
            return [listing, *map(listing.with_name, names)]
    return []


def export_members(
    result: FitResult,
    directory: PathLike,
    *,
    members: Sequence[int] = (),
    count: int = 10,
    seed: int = 0,
    format: str = "lal",
    force: bool = False,
    progress: Progress = ignore_progress,
) -> list[Path]:
    """Write these of `result.members`, or else a random `count`, and list their statistics.

    `force` replaces the files of an earlier export, and no others.
    """
    status, ensemble = result.summary()["status"], result.members
    total = len(ensemble.status)
    require(status == "ok", f"this is a failed fit ({status}), and has no EoSs to export.")
    require(format.lower() in FORMATS, f"unknown `format` {format!r}. Choose lal or csv.")
    if not len(members):
        require(1 <= count <= total, f"`count` must lie from 1 to the fit's {total} members.")
        members = (
            np.random.default_rng(check_seed(seed)).choice(total, count, replace=False).tolist()
        )
    indices = sorted(set(members))
    require(indices[0] >= 0 and indices[-1] < total, f"members are numbered from 0 to {total - 1}.")
    paths = [Path(directory, f"eos-{index:04d}.{FORMATS[format.lower()]}") for index in indices]
    listing, eos = Path(directory, "members.csv"), result.eos
    earlier = _list_earlier_files(listing)
    check_replaceable([*paths, listing], earlier, force=force)
    with write_file_set([*paths, listing], force=force, obsolete=earlier) as staged:
        for done, (index, path) in enumerate(zip(indices, paths, strict=True)):
            progress("Writing", done, len(paths))
            save_eos(eos[index], staged[path])
        names = [path.name for path in paths]
        statistics = {x.key: ensemble.quantities[x.name][indices] for x in QUANTITIES}
        write_csv(staged[listing], {"member": indices, "file": names, **statistics}, force=False)
    return paths
