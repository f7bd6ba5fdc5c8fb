"""Calls to a user's own term, with checks of what it gives."""

from dataclasses import replace

import numpy as np

from eos_tov.blocks import serialize_user_code
from eos_tov.errors import InputError, require
from eos_tov.likelihood.term import LikelihoodTerm
from eos_tov.solver.sequences import StellarSequences

_ZERO_LIKELIHOOD = -1e20  # in ln L: a finite stand-in for minus infinity, as other codes use


def is_builtin(term: LikelihoodTerm) -> bool:
    return type(term).__module__.startswith("eos_tov.likelihood.")


def evaluate_user_term(term: LikelihoodTerm, sequences: StellarSequences) -> np.ndarray:
    """NaN means zero likelihood only where a star that the term asked for does not exist."""
    own = replace(sequences)  # with a fresh `lacks_star`
    with serialize_user_code(term):
        values = np.asarray(term.compute_log_likelihood(own))
    if values.shape != (len(own),) or values.dtype.kind not in "fiu":
        raise InputError(
            f"the term {term.name!r} gave an array of shape {values.shape} and type {values.dtype} "
            f"for {len(own)} EoSs. It must give one log-likelihood for each."
        )
    if not (values < np.inf).all():
        values = np.where(np.isnan(values) & own.lacks_star, -np.inf, values)
        require(
            (values < np.inf).all(),
            f"the term {term.name!r} gave ln L = {values.max()} for an EoS that has every star it "
            "asked for. Return -np.inf to exclude an EoS.",
        )
    return np.where(values < _ZERO_LIKELIHOOD, -np.inf, values)
