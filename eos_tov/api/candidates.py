"""The models of a comparison, from names, paths and objects."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from eos_tov.api.prior_choice import get_prior_name, is_prior_name, resolve_prior
from eos_tov.eos.model import EquationOfState, check_valid_eos
from eos_tov.errors import InputError, require
from eos_tov.io.archive import is_archive
from eos_tov.io.atomic import PathLike
from eos_tov.priors.base import Prior
from eos_tov.priors.registry import configure_prior, get_prior
from eos_tov.priors.tables import TablePrior
from eos_tov.progress import Progress
from eos_tov.tables.load import load_eos

MAX_MODELS = 60

type PriorOption = PathLike | Prior | EquationOfState
type EosOption = PathLike | EquationOfState
type OneOrMany[T] = T | Iterable[T] | Mapping[str, T]


class Candidate(NamedTuple):
    name: str
    model: Prior | EquationOfState

    @property
    def kind(self) -> str:
        if isinstance(self.model, EquationOfState):
            return "eos"
        return "tables" if isinstance(self.model, TablePrior) else "prior"


def _list_items(given: OneOrMany[Any]) -> list[tuple[str | None, Any]]:
    """Each with the name that the user gave it, if any."""
    if isinstance(given, Mapping):
        return [(str(name), item) for name, item in given.items()]
    is_single = isinstance(given, str | EquationOfState) or not isinstance(given, Iterable)
    return [(None, item) for item in ([given] if is_single else given)]


def _resolve_eos(given: EosOption, table_options: Mapping[str, Any]) -> EquationOfState:
    if not isinstance(given, str | os.PathLike):
        require(
            not check_valid_eos(given).is_batch,
            "`eos` takes single EoSs. A batch serves as a prior: pass it in `priors`.",
        )
        return given
    options = {key: value for key, value in table_options.items() if key != "skip_unreadable"}
    try:
        return load_eos(given, **(options if Path(given).exists() else {}))
    except InputError as error:
        if is_archive(Path(given)):
            error.add_note("If it holds many tables, name it with `priors`, to rank them.")
        raise


def _configure_named_priors(items: list[Any], options: Mapping[str, Any] | None) -> list[Any]:
    """Each option goes to every prior that is given by name and has it."""
    require(
        options is None or isinstance(options, Mapping),
        f"`prior_options` must map the priors' options to values, not {options!r:.80}.",
    )
    configured, unused = list(items), set(options or ())
    for index, item in enumerate(items):
        if is_prior_name(item):
            known = get_prior(item).get_options()
            own = {key: value for key, value in (options or {}).items() if key in known}
            configured[index], unused = configure_prior(item, own), unused - own.keys()
    require(
        not unused, f"`prior_options` has {sorted(unused)}, and no named prior has that option."
    )
    return configured


def resolve_candidates(
    priors: OneOrMany[PriorOption],
    eos: OneOrMany[EosOption],
    prior_options: Mapping[str, Any] | None,
    table_options: Mapping[str, Any],
    progress: Progress,
) -> list[Candidate]:
    """Priors first. Files of one name in different directories are named by their paths."""
    prior_items, eos_items = _list_items(priors), _list_items(eos)
    count = len(prior_items) + len(eos_items)
    require(count, "name the models to compare, with `priors` and `eos`.")
    require(
        count <= MAX_MODELS,
        f"there are {count} models, and the limit is {MAX_MODELS}. Many "
        "tables can be ranked as one directory, with `priors`.",
    )
    configured = _configure_named_priors([item for _, item in prior_items], prior_options)
    fixed = [_resolve_eos(item, table_options) for _, item in eos_items]
    loaded = [resolve_prior(item, table_options, progress) for item in configured]
    own_names = [*map(get_prior_name, loaded), *(x.name or "EoS" for x in fixed)]
    models: list[Prior | EquationOfState] = [*loaded, *fixed]
    candidates = []
    for (label, item), name, model in zip(prior_items + eos_items, own_names, models, strict=True):
        if own_names.count(name) > 1 and isinstance(item, str | os.PathLike):
            name = str(item) if Path(item).exists() else name
        candidates.append(Candidate(label or name, model))
    for name, repeats in Counter(candidate.name for candidate in candidates).items():
        require(name.isprintable(), f"the name of a model must be printable text, not {name!r}.")
        require(
            repeats == 1,
            f"{repeats} models are named {name!r}. Give each once; in Python, a dict names them.",
        )
    return candidates
