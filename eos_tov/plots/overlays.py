"""The fits and fixed EoSs of one figure: their checks, names and styles."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from eos_tov.eos.model import EquationOfState, check_valid_eos
from eos_tov.errors import require
from eos_tov.io.atomic import PathLike
from eos_tov.plots.style import COLORS, PRIOR_COLOR, shorten_name
from eos_tov.results.intervals import check_interval
from eos_tov.results.result import FitResult

type EosOption = PathLike | EquationOfState
type EosOptions = EosOption | Iterable[EosOption] | Mapping[str, EosOption]

_INNER_LEVEL, _MIN_LEVEL_WITH_INNER = 68.0, 80.0
# Beside the color, so that overlays also differ in gray.
_EDGE_STYLES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (8, 2)), (0, (2, 2)))
_EOS_STYLES = (
    (0, (4, 1.5)),
    (0, (1, 1.2)),
    (0, (6, 1.2, 1, 1.2)),
    (0, (9, 3)),
    (0, (3, 1, *[1] * 4)),
)


class StyledFit(NamedTuple):
    result: FitResult
    name: str
    color: str
    edge_style: Any
    levels: tuple[float, ...]  # in percent, the widest first
    is_background: bool  # a prior behind a posterior
    is_single: bool  # the only one that is no background


class StyledEos(NamedTuple):
    eos: EquationOfState
    name: str
    line: dict[str, Any]


def _build_default_names(results: Sequence[FitResult]) -> list[str]:
    """By what differs between the fits: the prior, or else the method."""
    settings = [x.settings for x in results]
    has_one_prior = len({x.prior for x in settings}) == 1
    has_one_method = len({x.method for x in settings if not x.prior_only}) == 1
    names = []
    for x in settings:
        kind = "prior" if x.prior_only else "posterior" if has_one_method else x.method
        kind = "ensemble" if x.is_paper and has_one_method else kind
        names.append(kind if has_one_prior or x.is_paper else f"{x.prior} {kind}")
    return names


def number_duplicates(names: Sequence[str]) -> list[str]:
    return [
        f"{name} ({names[:index].count(name) + 1})" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]


def _resolve_level(results: Sequence[FitResult], interval: float | None) -> float:
    if interval is not None:
        return check_interval(interval)
    levels = sorted({result.settings.interval for result in results})
    require(
        len(levels) == 1,
        f"the fits have the levels {' and '.join(f'{x:g}%' for x in levels)}. Choose one for all "
        "with `interval`.",
    )
    return levels[0]


def check_results(results: Sequence[Any]) -> None:
    require(
        all(isinstance(result, FitResult) for result in results),
        "a figure takes the results of fits. Open a saved one with et.load_result.",
    )


def resolve_fits(
    given: FitResult | Iterable[FitResult], labels: Sequence[str] | None, interval: float | None
) -> list[StyledFit]:
    """Check that the results can be drawn together."""
    results: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    check_results(results)
    require(
        1 <= len(results) <= len(COLORS), f"give 1 to {len(COLORS)} results, not {len(results)}."
    )
    names = [labels] if isinstance(labels, str) else list(labels or _build_default_names(results))
    require(len(names) == len(results), f"{len(results)} results need as many labels.")
    for name, result in zip(names, results, strict=True):
        status = result.summary()["status"]
        require(status == "ok", f"{name} is a failed fit ({status}), and has no bands to draw.")

    level, priors = _resolve_level(results, interval), [x for x in results if x.settings.prior_only]
    background_count = len(priors) if len(priors) < len(results) else 0
    is_single = len(results) - background_count == 1
    levels = (level, _INNER_LEVEL) if is_single and level >= _MIN_LEVEL_WITH_INNER else (level,)
    styles, prior_styles = zip(COLORS, _EDGE_STYLES, strict=True), iter(_EDGE_STYLES)
    return [
        StyledFit(result, name, PRIOR_COLOR, next(prior_styles), (level,), True, False)
        if background_count and result.settings.prior_only
        else StyledFit(result, name, *next(styles), levels, False, is_single)
        for result, name in zip(
            results, number_duplicates([shorten_name(str(x)) for x in names]), strict=True
        )
    ]


def _load_single_eos(given: EosOption) -> EquationOfState:
    if isinstance(given, str | os.PathLike):
        from eos_tov.tables.load import load_eos

        return load_eos(given)
    require(len(check_valid_eos(given)) == 1, "`eos` and `truth` take single EoSs, not a batch.")
    return given


def resolve_fixed_eos(given: EosOptions, truth: EosOption | None) -> list[StyledEos]:
    """The truth comes first, as a solid line. The keys of a mapping are the labels."""
    if not isinstance(given, Mapping):
        is_single = isinstance(given, str | EquationOfState) or not isinstance(given, Iterable)
        items: list[Any] = [given] if is_single else list(given)  # type: ignore[arg-type]
    else:
        items = list(given.values())
    require(
        len(items) <= len(_EOS_STYLES),
        f"`eos` takes at most {len(_EOS_STYLES)} EoSs, not {len(items)}.",
    )
    models = [_load_single_eos(item) for item in items]
    names = list(given) if isinstance(given, Mapping) else [x.name or "EoS" for x in models]
    names, styles = [shorten_name(str(x)) for x in names], [*_EOS_STYLES[: len(models)]]
    if truth is not None:
        model = _load_single_eos(truth)
        models, styles = [model, *models], ["-", *styles]  # type: ignore[list-item]
        names.insert(0, shorten_name(f"truth: {model.name}") if model.name else "truth")
    return [
        StyledEos(model, name, {"color": "black", "linestyle": style, "lw": 1.0, "zorder": 4})
        for model, name, style in zip(models, number_duplicates(names), styles, strict=True)
    ]
