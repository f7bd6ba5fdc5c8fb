"""The nuclear terms describe nucleons, and so do not apply to every model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eos_tov.eos.model import EquationOfState
from eos_tov.errors import InputError
from eos_tov.likelihood.chiral_eft import ChiralEftTerm
from eos_tov.observations.model import Observations
from eos_tov.observations.theory import BAND_NOTE_PREFIX
from eos_tov.priors.base import Prior
from eos_tov.priors.batch import build_batch

_PROBE_DRAWS = 200


class InapplicableTerms(NamedTuple):
    option: str  # that adds them
    names: list[str]
    cause: str  # a predicate of the model
    remove: Callable[[Observations], Observations]


def is_nucleonic(model: Prior | EquationOfState) -> bool:
    """Whether no EoS of it is self-bound. A prior that does not say so is judged by its draws."""
    if not isinstance(model, EquationOfState):
        if hasattr(model, "is_nucleonic"):
            return bool(model.is_nucleonic)
        latent = np.random.default_rng(0).standard_normal((_PROBE_DRAWS, model.dimension))
        model = build_batch(model, latent)
    return not np.any((model.surface_density > 0) & model.is_valid)


def _remove_band(data: Observations) -> Observations:
    notes = [note for note in data.notes if not note.startswith(BAND_NOTE_PREFIX)]
    return data.replace_unchecked(band=None, chiral_eft_hard=False, notes=notes)


def find_inapplicable_terms(
    observations: Observations, model: Prior | EquationOfState
) -> list[InapplicableTerms]:
    found = []
    if observations.band is not None and not is_nucleonic(model):
        found.append(
            InapplicableTerms(
                "chiral_eft",
                [ChiralEftTerm.name],
                "has self-bound matter, which chiral EFT does not describe",
                _remove_band,
            )
        )
    has_parameters = all(
        hasattr(model, method) for method in ("compute_symmetry_energy", "compute_parameters")
    )
    if observations.symmetry_energy and not has_parameters:
        found.append(
            InapplicableTerms(
                "symmetry_energy",
                [measurement.name for measurement in observations.symmetry_energy],
                "has no symmetry energy (of the built-in priors, only metamodel has)",
                lambda data: data.replace_unchecked(symmetry_energy=()),
            )
        )
    return found


def check_applicable(observations: Observations, model: Prior | EquationOfState, name: str) -> None:
    for terms in find_inapplicable_terms(observations, model):
        raise InputError(f"{name} {terms.cause}. Leave out `{terms.option}`.")
