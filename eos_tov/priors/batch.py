"""Calls to a prior, which may be a user's own, with checks of what it gives."""

from collections.abc import Sequence

import numpy as np

from eos_tov.blocks import serialize_user_code
from eos_tov.eos.model import EquationOfState
from eos_tov.eos.stacking import stack_eos
from eos_tov.errors import require
from eos_tov.priors.base import Parameters, Prior


def build_batch(prior: Prior, latent: np.ndarray) -> EquationOfState:
    with serialize_user_code(prior):
        built = prior.build_eos(latent.copy())
    eos = stack_eos(built) if isinstance(built, Sequence) else built
    require(
        isinstance(eos, EquationOfState) and len(eos) == len(latent),
        f"the prior's build_eos must give a batch or a list of {len(latent)} EoSs for a latent of "
        f"shape {latent.shape}, one for each row.",
    )
    return eos[:]


def compute_parameters(prior: Prior, latent: np.ndarray) -> Parameters:
    if not hasattr(prior, "compute_parameters"):
        return {}
    parameters = {str(k): np.asarray(x) for k, x in prior.compute_parameters(latent.copy()).items()}
    for name, values in parameters.items():
        require(
            values.ndim in (1, 2) and len(values) == len(latent) and values.dtype.kind in "biuf",
            f"the prior's parameter {name!r} has the shape {values.shape} and the type "
            f"{values.dtype}. It must have a number, or a row of numbers, for each EoS.",
        )
    return parameters
