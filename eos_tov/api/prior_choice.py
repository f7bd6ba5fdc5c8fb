"""From what a user names as a prior to a checked object, and its description in a result."""

import os
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, cast

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.errors import require
from eos_tov.io.atomic import PathLike
from eos_tov.priors.base import MAX_DIMENSION, BuiltinPrior, Prior
from eos_tov.priors.batch import build_batch, compute_parameters
from eos_tov.priors.registry import PRIORS, get_prior
from eos_tov.priors.tables import TablePrior, build_batch_prior, load_table_prior
from eos_tov.progress import Progress, ignore_progress


def is_prior_name(prior: object) -> bool:
    """A prior's name comes before a directory of that name."""
    return isinstance(prior, str) and (
        prior.lower() in PRIORS or not (prior and Path(prior).exists())
    )


def resolve_prior(
    prior: PathLike | Prior | EquationOfState,
    table_options: Mapping[str, Any] | None = None,
    progress: Progress = ignore_progress,
) -> Prior:
    """From a name, a path of tables, a batch of EoSs, or a user's object, which is checked."""
    if is_prior_name(prior):
        return get_prior(str(prior))
    if isinstance(prior, str | os.PathLike):
        return load_table_prior(prior, **table_options or {}, progress=progress)
    if isinstance(prior, EquationOfState):
        return build_batch_prior(prior)
    require(
        not isinstance(prior, type) and callable(getattr(prior, "build_eos", None)),
        f"{prior!r:.80} is no prior. Give a name, or an instance that has a `dimension` and a "
        "method build_eos(latent).",
    )
    dimension = getattr(prior, "dimension", None)
    require(
        isinstance(dimension, Integral) and 1 <= int(dimension) <= MAX_DIMENSION,
        f"the prior's `dimension` must be an integer from 1 to {MAX_DIMENSION}, not {dimension!r}.",
    )
    latent = np.random.default_rng(0).standard_normal((8, prior.dimension))
    build_batch(prior, latent), compute_parameters(prior, latent)  # a mistake shows before the fit
    return prior


def describe_prior(prior: Prior) -> dict[str, Any]:
    """Its fields of FitSettings."""
    require(prior.dimension, "the prior's options fix every parameter. Give at least one a range.")
    options = cast(BuiltinPrior, prior).get_options() if type(prior) in PRIORS.values() else {}
    if isinstance(prior, TablePrior):
        options = {
            "table_count": len(prior.tables),
            "max_sound_speed": prior.tables[0].max_sound_speed,
        }
    return {"prior": get_prior_name(prior), "prior_options": options}


def get_prior_name(prior: Prior) -> str:
    """A subclass of a built-in prior does not inherit its name."""
    name = str(getattr(prior, "name", type(prior).__name__))
    return type(prior).__name__ if PRIORS.get(name, type(prior)) is not type(prior) else name
