"""The result of a fit."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from eos_tov.digits import format_interval
from eos_tov.errors import EosTovError
from eos_tov.io.atomic import PathLike
from eos_tov.results.data import ResultData
from eos_tov.results.frames import build_dataframe, build_datatree
from eos_tov.results.storage import read_result, write_result
from eos_tov.results.summary import summarize_fit

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FitResult(ResultData):
    """It holds plain data alone, so it needs neither the prior nor the terms that made it."""

    def __repr__(self) -> str:
        summary, settings = self._summary, self.settings
        text = (
            f"<FitResult, {summary['status']}: {len(self.members)} samples by the method "
            f"{settings.method}, prior {settings.prior}, {len(self.observations)} sources"
        )
        for label, key in (("R1.4", "radius_1p4_km"), ("Mmax", "max_mass_msun")):
            if summary[key]:
                errors = {"monte_carlo_errors": summary["monte_carlo_errors"][key]}
                text += "; {} {} -{} +{}".format(label, *format_interval(summary[key] | errors))
        return text + (f" ({settings.interval:g}%)>" if summary["max_mass_msun"] else ">")

    @property
    def sampling(self) -> dict[str, Any]:
        """The sampler's diagnostics, as in the summary; empty where it did not run."""
        return dict(self._summary["sampling"] or {})

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return summarize_fit(self)

    def summary(self) -> dict[str, Any]:
        """The key figures and every check, as `eos-tov fit --json` prints them."""
        return deepcopy(self._summary)

    def check_status(self) -> None:
        """Raise FitError unless the fit gives figures."""
        if self._summary["status"] != "ok":
            raise FitError(self._summary["warnings"][0], self)

    def to_dataframe(self, quantities: Iterable[str] = ()) -> "pd.DataFrame":
        """A row for each equally weighted sample: key figures, ln L, parameters and sources.

        `quantities` adds columns by their keys, such as "radius_1p6".
        """
        self.check_status()
        return build_dataframe(self, quantities)

    def to_arviz(self, quantities: Iterable[str] = ()) -> "xr.DataTree":
        """The same samples as one chain for ArviZ, with each term's ln L for `arviz.loo`."""
        self.check_status()
        return build_datatree(self, quantities)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        write_result(self, path, force=force)


class FitError(EosTovError):
    """A fit that gives no figures. Its `result` shows why."""

    def __init__(self, message: str, result: FitResult) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self.args, self.result), vars(self)


def load_result(path: PathLike) -> FitResult:
    """Open a result.h5 that `fit` wrote, or the directory that holds it."""
    return FitResult(**vars(read_result(path)))
