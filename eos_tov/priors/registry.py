"""The named priors."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from eos_tov.errors import require
from eos_tov.priors.base import BuiltinPrior
from eos_tov.priors.metamodel import MetamodelPrior
from eos_tov.priors.mixed import MixedPrior
from eos_tov.priors.neural import NeuralPrior
from eos_tov.priors.paper import PaperPrior
from eos_tov.priors.phase_transition import PhaseTransitionPrior
from eos_tov.priors.polytrope import PolytropePrior
from eos_tov.priors.quark import QuarkPrior
from eos_tov.priors.ranges import get_option_specs
from eos_tov.priors.smooth import SmoothPrior
from eos_tov.priors.spectral import SpectralPrior
from eos_tov.priors.wide import WidePrior

_CLASSES: list[type[BuiltinPrior]] = [
    SmoothPrior,
    PolytropePrior,
    SpectralPrior,
    MetamodelPrior,
    PhaseTransitionPrior,
    QuarkPrior,
    NeuralPrior,
    MixedPrior,
    WidePrior,
    PaperPrior,
]
PRIORS = {prior.name: prior for prior in _CLASSES}


def get_prior(name: str, **options: Any) -> BuiltinPrior:
    """A named prior. Keywords change its ranges; None keeps a default."""
    require(name.lower() in PRIORS, f"unknown prior {name!r}. Choose from {', '.join(PRIORS)}.")
    prior = PRIORS[name.lower()]
    known = [field.name for field in fields(prior)]
    options = {key: value for key, value in options.items() if value is not None}
    for option in options:
        require(
            option in known,
            f"the prior {prior.name} has no option {option!r}. Choose from {', '.join(known)}.",
        )
    return prior(**options)


def get_parameter_unit(prior_name: str | None, parameter: str) -> str:
    """Empty for a pure number, and for a user's prior."""
    if prior_name not in PRIORS:
        return ""
    units = {name: spec.unit for name, spec in get_option_specs(PRIORS[prior_name]).items()}
    return {"saturation_pressure": "MeV/fm^3", **units}.get(parameter, "")


def configure_prior(
    name: str, prior_options: Mapping[str, Any] | None, **keywords: Any
) -> BuiltinPrior:
    """`get_prior` for callers that have `prior_options`, and `keywords` for some of the options."""
    require(
        prior_options is None
        or (isinstance(prior_options, Mapping) and "name" not in prior_options),
        f"`prior_options` must map the prior's options to values, not {prior_options!r:.80}.",
    )
    options = {str(key): value for key, value in (prior_options or {}).items()}
    for key, value in keywords.items():
        if value is not None:
            require(options.get(key) is None, f"`{key}` is also in `prior_options`. Give it once.")
            options[key] = value
    return get_prior(name, **options)
